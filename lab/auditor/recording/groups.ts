import { HOOK_NAME } from '../../names.ts';
import type { CapacityChange, Edit, HookAction } from '../timeline.ts';
import { watchRaces } from './races.ts';
import type { Recorders } from './recorders.ts';
import { hasOptedIn, runNameOf } from './watched.ts';

/** Notes what happens to each group's capacity, settings and hook. Only unmoor calls under a role. */
export function recordGroups(recorders: Recorders) {
  const { clock, account, runs } = recorders;
  const capacityChanges: CapacityChange[] = [];
  const scaleIns: CapacityChange[] = [];
  const groupEdits: Edit[] = [];
  const hookActions: HookAction[] = [];
  const losesRace = watchRaces(recorders);

  account.autoScaling.onCapacityChange((change) => {
    const { groupName: group, from, to, instanceId, by } = change;
    if (by?.roleArn === undefined) {
      if (to < from) scaleIns.push({ time: clock.now(), group, units: to - from });
      else runs.noteGrowth(group, to - from);
      return;
    }
    if (losesRace(change)) return;
    const run = runNameOf(by.invocation);
    capacityChanges.push({
      time: clock.now(),
      group,
      run,
      units: to - from,
      instanceId,
      roll: runs.rollOf(run, group),
      wasAskedFor: runs.wasAskedToLower(run),
    });
  });

  // Someone who lowers the maximum takes away a roll's extra units first, and the roll then owes them no more.
  account.autoScaling.onCapacityChange(({ groupName: group, from, to, by }) => {
    if (by?.roleArn !== undefined || from <= account.autoScaling.group(group).maxSize) return;
    const earlier = capacityChanges.filter((change) => change.group === group);
    const extraUnits = earlier.reduce((sum, { units }) => sum + units, 0);
    const last = earlier.at(-1);
    if (!last || extraUnits <= 0) return;
    const units = -Math.min(from - to, extraUnits);
    capacityChanges.push({ time: clock.now(), group, run: last.run, roll: last.roll, units });
  });

  account.autoScaling.onSettingChange(({ groupName: group, setting: property, from, to, by }) => {
    const byUnmoor = by?.roleArn !== undefined;
    groupEdits.push({ time: clock.now(), group, property, from: String(from), to: String(to), byUnmoor });
  });

  account.autoScaling.onHookAction(({ groupName: group, instanceId, hookName, kind }) => {
    if (hookName !== HOOK_NAME || !hasOptedIn(recorders, group)) return;
    hookActions.push({ time: clock.now(), group, instanceId, kind });
  });

  return { capacityChanges, scaleIns, groupEdits, hookActions };
}
