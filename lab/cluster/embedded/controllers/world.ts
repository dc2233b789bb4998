import { isReady, type Node, type Pod } from '../../api.ts';
import type { Change } from '../../cache.ts';
import { claimKeysOf } from '../../simulation/ebs.ts';
import { groupBy } from '../../groups.ts';
import { isFinished } from '../../simulation/pod-status.ts';
import type { ControllerContext } from './context.ts';
import { isSame } from './objects.ts';

/** The context, with the look-ups that several controllers share. They are live: copy one before writing. */
export interface World extends ControllerContext {
  readonly startedMs: number;
  readonly podsOn: (nodeName: string) => ReadonlySet<Pod>;
  readonly podsUsing: (claimKey: string) => ReadonlySet<Pod>;
  readonly podsOf: (ownerUid: string) => ReadonlySet<Pod>;
}

export function createWorld(context: ControllerContext): World {
  const pods = context.cacheOf('Pod');
  return {
    ...context,
    startedMs: context.clock.now(),
    podsOn: groupBy(pods, ({ spec }) => spec?.nodeName),
    podsUsing: groupBy(pods, claimKeysOf),
    podsOf: groupBy(pods, ({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? []),
  };
}

export function isActive(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && !isFinished(pod);
}

export function isServing(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && isReady(pod);
}

/** Whether the change can alter which pods may run on the node. */
export function altersPlacement({ type, object, previous }: Change<'Node'>): boolean {
  return (
    type !== 'updated' ||
    !isSame(object.spec, previous?.spec) ||
    !isSame(object.metadata.labels, previous?.metadata.labels) ||
    !isSame(object.status?.allocatable, previous?.status?.allocatable)
  );
}

export function isOutOfService(node: Node | undefined): boolean {
  return node?.spec?.taints?.some(({ key }) => key === 'node.kubernetes.io/out-of-service') ?? false;
}

/** Nothing new is made for an object that is being deleted, or whose namespace is. */
export function isGoing(
  { cacheOf }: World,
  metadata: { namespace?: string; deletionTimestamp?: string },
): boolean {
  const namespace = cacheOf('Namespace').get(metadata.namespace ?? '');
  return Boolean(metadata.deletionTimestamp ?? namespace?.metadata.deletionTimestamp);
}
