import type { Pod } from '../../../api.ts';
import { Groups } from '../../../groups.ts';
import { isFinished } from '../../../simulation/pod-status.ts';
import { keyOf } from '../objects.ts';
import type { World } from '../world.ts';
import { type Disk, disksOf } from './disks.ts';

export interface Want {
  readonly disk: Disk;
  readonly nodeName: string;
}

/** Follows which pods want which disk where. Returns a look-up by the disk's name. */
export function watchDemand(
  world: World,
  onChange: (diskName: string) => void,
): (diskName: string) => ReadonlySet<Want> {
  const byPod = new Map<string, Want[]>();
  const byDisk = new Groups<Want>();

  function update(pod: Pod, exists = true): void {
    const { nodeName, volumes } = pod.spec ?? {};
    if (!nodeName || !volumes) return;
    const before = byPod.get(pod.metadata.uid) ?? [];
    const now = exists && !hasStopped(pod) ? disksOf(world, pod).map((disk) => ({ disk, nodeName })) : [];
    if (now.length === before.length) return;

    for (const want of before) byDisk.delete(want.disk.name, want);
    for (const want of now) byDisk.add(want.disk.name, want);
    if (now.length > 0) byPod.set(pod.metadata.uid, now);
    else byPod.delete(pod.metadata.uid);
    for (const { disk } of [...before, ...now]) onChange(disk.name);
  }

  world.cacheOf('Pod').onChange(({ type, object }) => update(object, type !== 'deleted'));
  world.cacheOf('PersistentVolumeClaim').onChange(({ object }) => {
    for (const pod of world.podsUsing(keyOf(object.metadata))) update(pod);
  });
  return (diskName) => byDisk.of(diskName);
}

/** By what its kubelet last said, which is why a pod on a dead node keeps its volumes. */
function hasStopped(pod: Pod): boolean {
  const isRunning = pod.status?.containerStatuses?.some(({ state }) => state?.running) ?? false;
  return isFinished(pod) || (pod.metadata.deletionTimestamp !== undefined && !isRunning);
}
