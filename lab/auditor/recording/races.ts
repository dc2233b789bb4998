import type { CapacityChange } from '../../aws/auto-scaling/model.ts';
import type { Invocation } from '../../invocation.ts';
import type { Watched } from './watched.ts';

/**
 * Auto Scaling has no conditional write. Returns whether a change is a maximum, put back straight after a read of the
 * group, that undoes a raise which came between the two.
 */
export function watchRaces({ clock, account, cluster }: Watched): (change: CapacityChange) => boolean {
  const justRead = new WeakMap<Invocation, number>();
  const outsideRaises = new Map<string, { time: number; to: number }>();

  account.onCall(({ action, invocation, time }) => {
    if (!invocation) return;
    if (action === 'DescribeAutoScalingGroups') justRead.set(invocation, time);
    else justRead.delete(invocation);
  });
  cluster.journal.onRequest(({ invocation }) => invocation && justRead.delete(invocation));
  account.autoScaling.onCapacityChange(({ groupName, from, to, by }) => {
    if (by?.roleArn === undefined && to > from) outsideRaises.set(groupName, { time: clock.now(), to });
  });

  return ({ groupName, from, to, instanceId, by }) => {
    const raise = outsideRaises.get(groupName);
    const readAt = (by?.invocation && justRead.get(by.invocation)) ?? Infinity;
    if (instanceId !== undefined || to >= from || raise?.to !== from || raise.time < readAt) return false;
    return to === account.autoScaling.group(groupName).maxSize;
  };
}
