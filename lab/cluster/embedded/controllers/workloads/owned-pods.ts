import type { V1PodTemplateSpec } from '@kubernetes/client-node';
import { type Draft, isReady, type Pod, type Wire } from '../../../api.ts';
import type { Groups } from '../../../groups.ts';
import { controlledBy, controllerOf, keyOf, type Metadata } from '../objects.ts';
import { isActive, type World } from '../world.ts';

type OwnerKind = 'ReplicaSet' | 'StatefulSet' | 'DaemonSet';

interface Counts {
  /** Neither terminating nor finished. */
  readonly active: number;
  /** Active and Ready. */
  readonly ready: number;
}

const NO_PODS: Counts = { active: 0, ready: 0 };

/** Tells of each change to a pod that an object of `kind` controls. Returns a look-up of their counts by its UID. */
export function watchOwnedPods(
  { cacheOf }: World,
  kind: OwnerKind,
  onChange: (ownerKey: string, pod: Pod) => void,
): (ownerUid: string) => Counts {
  const counts = new Map<string, Counts>();

  function count(pod: Pod, change: 1 | -1): void {
    const owner = controllerOf(pod);
    if (owner?.kind !== kind) return;
    onChange(keyOf({ name: owner.name, namespace: pod.metadata.namespace }), pod);
    if (!isActive(pod)) return;
    const { active, ready } = counts.get(owner.uid) ?? NO_PODS;
    if (active + change === 0) counts.delete(owner.uid);
    else counts.set(owner.uid, { active: active + change, ready: ready + (isReady(pod) ? change : 0) });
  }

  cacheOf('Pod').onChange(({ type, object, previous }) => {
    if (previous) count(previous, -1);
    if (type !== 'deleted') count(object, 1);
  });
  return (ownerUid) => counts.get(ownerUid) ?? NO_PODS;
}

/** Takes an owner's touched places one by one. One that fails, or is touched again meanwhile, stays for the next pass. */
export async function settleEach<Place>(
  touched: Groups<Place>,
  ownerKey: string,
  settle: (place: Place) => unknown,
): Promise<void> {
  for (const place of [...touched.of(ownerKey)]) {
    touched.delete(ownerKey, place);
    try {
      await settle(place);
    } catch (error) {
      touched.add(ownerKey, place);
      throw error;
    }
  }
}

/** Rollouts are not modelled: a changed template applies to the pods that are made from then on. */
export function podFrom(
  kind: OwnerKind,
  owner: Metadata,
  { metadata, spec }: Wire<V1PodTemplateSpec>,
  own: { name: string; labels?: Record<string, string>; spec?: Partial<Draft<'Pod'>['spec']> },
): Draft<'Pod'> {
  return {
    metadata: {
      name: own.name,
      generateName: `${owner.name}-`,
      namespace: owner.namespace,
      labels: { ...metadata?.labels, ...own.labels },
      annotations: metadata?.annotations,
      finalizers: metadata?.finalizers,
      ownerReferences: controlledBy(kind, owner),
    },
    spec: { containers: [], ...spec, ...own.spec },
  };
}
