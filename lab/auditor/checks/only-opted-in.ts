import { HOOK_NAME } from '../../names.ts';
import type { Timeline } from '../timeline.ts';
import type { Violation } from '../violation.ts';

/** Promise 8: other groups, their nodes and other hooks are never touched, and unmoor keeps to its permissions. */
export function* onlyOptedIn({ calls }: Timeline): Iterable<Violation> {
  for (const {
    group,
    action,
    isChange,
    optedIn,
    hookName = HOOK_NAME,
    isBlindHeartbeat,
    refusedBy,
  } of calls) {
    // Promise 7 wants it sent though the group cannot be read, and IAM then decides.
    if (isBlindHeartbeat && optedIn === false && hookName === HOOK_NAME) continue;
    if (isChange && optedIn === false) {
      yield { promise: 8, group, message: `unmoor asked for ${action}, though the group has not opted in.` };
    } else if (isChange && hookName !== HOOK_NAME) {
      yield {
        promise: 8,
        group,
        message: `unmoor asked for ${action} on the hook ${hookName}, which is not its own.`,
      };
    } else if (refusedBy) {
      yield { promise: 8, group, message: `${refusedBy} refused unmoor ${action}.`, excusedBy: 'faults' };
    }
  }
}
