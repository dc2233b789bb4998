import type { Invocation } from '../../invocation.ts';
import { HOOK_NAME } from '../../names.ts';
import type { CapacityChange, Edit, HookAction } from '../timeline.ts';
import type { Recorders } from './recorders.ts';
import { hasOptedIn, runNameOf } from './watched.ts';

const RACE_MS = 1000;

/** Notes what happens to each group's capacity, settings and hook. Only unmoor calls under a role. */
export function recordGroups(recorders: Recorders) {
  const { clock, account, runs } = recorders;
  const capacityChanges: CapacityChange[] = [];
  const scaleIns: CapacityChange[] = [];
  const groupEdits: Edit[] = [];
  const hookActions: HookAction[] = [];
  const lastReads = new WeakMap<Invocation, number>();
  const outsideRaises = new Map<string, { time: number; to: number }>();

  account.onCall(({ action, invocation, time }) => {
    if (invocation && action === 'DescribeAutoScalingGroups') lastReads.set(invocation, time);
  });

  /** Auto Scaling has no conditional write, so putting back a maximum undoes a raise that came just after the read. */
  function losesRace(
    group: string,
    { from, to }: { from: number; to: number },
    invocation?: Invocation,
  ): boolean {
    const raise = outsideRaises.get(group);
    const readAt = (invocation && lastReads.get(invocation)) ?? Infinity;
    const isClamped = to < from && to === account.autoScaling.group(group).maxSize;
    return isClamped && raise?.to === from && readAt <= raise.time && clock.now() - readAt < RACE_MS;
  }

  account.autoScaling.onCapacityChange(({ groupName: group, from, to, instanceId, by }) => {
    if (by?.roleArn === undefined) {
      if (to > from) outsideRaises.set(group, { time: clock.now(), to });
      if (to < from) scaleIns.push({ time: clock.now(), group, units: to - from });
      else runs.noteGrowth(group, to - from);
      return;
    }
    if (instanceId === undefined && losesRace(group, { from, to }, by.invocation)) return;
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
