import type { InstanceView } from '../../aws/auto-scaling/model.ts';
import { isReady, type Node } from '../../cluster/api.ts';
import { canMountVolumes, nodeOf } from '../../nodes.ts';
import type { Cordon, Member } from '../timeline.ts';
import type { Recorders } from './recorders.ts';

/** Where the pods of an instance could go at this moment. Nothing if it is in no group. */
export function surroundingsOf(
  { account, cluster, occupancy }: Recorders,
  instanceId: string,
): Pick<Cordon, 'member' | 'hasVolumes' | 'readyMembers'> | undefined {
  const instance = account.autoScaling.instance(instanceId);
  const old = nodeOf(cluster, instanceId);
  if (!instance || !old) return undefined;

  const canTakeOver = (node: Node | undefined) =>
    node !== undefined &&
    node.spec?.unschedulable !== true &&
    (canMountVolumes(cluster, old) ? canMountVolumes(cluster, node) : isReady(node)) &&
    // One that the old node lacks is a start-up taint.
    barriersOf(node).every((key) => barriersOf(old).includes(key));

  return {
    member: memberOf(instance),
    hasVolumes: occupancy.leftOn(instanceId).volumeIds.length > 0,
    readyMembers: account.autoScaling
      .group(instance.groupName)
      .instances.filter((it) => it.instanceId !== instanceId && it.state === 'InService')
      .filter((it) => canTakeOver(nodeOf(cluster, it.instanceId)))
      .map(memberOf),
  };
}

function barriersOf({ spec }: Node): string[] {
  return (spec?.taints ?? []).filter(({ effect }) => effect !== 'PreferNoSchedule').map(({ key }) => key);
}

export function memberOf({ instanceId, zone, launchedAt, weight = 1 }: InstanceView): Member {
  return { instanceId, zone, launchedAt, weight };
}
