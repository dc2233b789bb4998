import * as z from 'zod';
import type { Invocation } from '../../invocation.ts';
import type { Call } from '../timeline.ts';
import type { Recorders } from './recorders.ts';
import { hasOptedIn, runNameOf } from './watched.ts';

const HEARTBEAT = 'RecordLifecycleActionHeartbeat';
const DENIALS = ['AccessDenied', 'AccessDeniedException', 'UnauthorizedOperation'];

const targetSchema = z
  .object({ AutoScalingGroupName: z.string(), InstanceId: z.string(), LifecycleHookName: z.string() })
  .partial()
  .catch({});

/** Notes each change that unmoor asks of Auto Scaling, whether or not it is made, and each call that IAM refuses. */
export function recordAwsCalls(recorders: Recorders): Call[] {
  const { account, inventory, runs } = recorders;
  const calls: Call[] = [];
  const sight = new WeakMap<Invocation, 'blind' | 'has-read-group'>();
  account.onCall(({ time, service, action, input, roleArn, invocation, outcome, error }) => {
    if (invocation && action.startsWith('Describe') && sight.get(invocation) !== 'has-read-group') {
      if (outcome !== 'ok') sight.set(invocation, 'blind');
      else if (action === 'DescribeAutoScalingGroups') sight.set(invocation, 'has-read-group');
    }
    const isChange = service === 'autoscaling' && !action.startsWith('Describe');
    const isRefused = DENIALS.includes(error?.code ?? '');
    if (roleArn === undefined || !(isChange || isRefused)) return;

    const target = targetSchema.parse(input);
    const group = target.AutoScalingGroupName ?? inventory.groupOf(target.InstanceId);
    const run = runNameOf(invocation);
    // Recover follows a stage that failed, perhaps before it could ask.
    const seen = invocation && sight.get(invocation);
    const isBlind = seen ? seen === 'blind' : invocation?.task?.stateName === 'Recover';
    const hadEffect = outcome === 'ok' || (outcome === 'reply-lost' && !error);
    calls.push({
      time,
      group: group ?? runs.groupOf(run),
      run,
      action: `${service}:${action}`,
      isChange,
      optedIn: isChange ? hasOptedIn(recorders, group) : undefined,
      hookName: target.LifecycleHookName,
      isBlindHeartbeat: action === HEARTBEAT && isBlind && !hadEffect,
      refusedBy: isRefused ? 'IAM' : undefined,
    });
  });
  return calls;
}
