import type { Draft, ObjectOf, Pod } from '../../../api.ts';
import { Groups } from '../../../groups.ts';
import { isFinished } from '../../../simulation/pod-status.ts';
import { controllerOf, isSame, keyOf, lookUp, reportCounts } from '../objects.ts';
import { Queue } from '../queue.ts';
import { isGoing, isServing, type World } from '../world.ts';
import { podFrom, settleEach, watchOwnedPods } from './owned-pods.ts';

type StatefulSet = ObjectOf<'StatefulSet'>;

export function startStatefulSets(world: World): void {
  const { api, cacheOf, podsOf, podsUsing } = world;
  const sets = cacheOf('StatefulSet');
  /** By set, the ordinals that need a look. A large parallel set is never gone through for one pod's sake. */
  const touched = new Groups<number>();

  const queue = new Queue(world, async (key) => {
    const set = lookUp(sets, key);
    if (!set || isGoing(world, set.metadata)) return;
    if (set.spec?.podManagementPolicy === 'Parallel') {
      await settleEach(touched, key, (ordinal) => settle(world, set, ordinal));
    } else {
      for (const ordinal of allOrdinals(set)) if (!(await settle(world, set, ordinal))) break;
    }
    await report(set);
  });

  /** Those that it should have, upwards, and then those that it should not, downwards. */
  function allOrdinals({ metadata, spec }: StatefulSet): number[] {
    const { replicas = 1 } = spec ?? {};
    const surplus = [...podsOf(metadata.uid)].map(ordinalOf).filter((ordinal) => ordinal >= replicas);
    return [...Array(replicas).keys(), ...surplus.sort((a, b) => b - a)];
  }

  function report(set: StatefulSet): Promise<void> {
    const { uid, generation } = set.metadata;
    const { active, ready } = countsOf(uid);
    const counts = {
      observedGeneration: generation,
      replicas: podsOf(uid).size,
      currentReplicas: active,
      updatedReplicas: active,
      readyReplicas: ready,
      availableReplicas: ready,
    };
    return reportCounts(api, 'StatefulSet', set, counts, ['replicas', 'availableReplicas']);
  }

  /** By name and not by owner, since any namesake keeps a successor from being made. */
  function touch(pod: Pod): void {
    const { name, namespace } = pod.metadata;
    const set = sets.get(name.slice(0, name.lastIndexOf('-')), namespace);
    if (!set || !Number.isInteger(ordinalOf(pod))) return;
    touched.add(keyOf(set.metadata), ordinalOf(pod));
    queue.add(keyOf(set.metadata));
  }

  const countsOf = watchOwnedPods(world, 'StatefulSet', (_, pod) => touch(pod));
  cacheOf('Pod').onChange(({ type, object }) => {
    if (type === 'deleted') touch(object);
  });
  cacheOf('PersistentVolumeClaim').onChange(({ type, object }) => {
    if (type === 'deleted') podsUsing(keyOf(object.metadata)).forEach(touch);
  });
  sets.onChange(({ object, previous }) => {
    if (isSame(object.spec, previous?.spec)) return;
    const key = keyOf(object.metadata);
    for (const ordinal of allOrdinals(object)) touched.add(key, ordinal);
    queue.add(key);
  });
}

/** Takes the next step for one ordinal. Returns whether an ordered set may go on to the next. */
async function settle(world: World, set: StatefulSet, ordinal: number): Promise<boolean> {
  const { api, cacheOf } = world;
  const name = `${set.metadata.name}-${ordinal}`;
  const find = () => cacheOf('Pod').get(name, set.metadata.namespace);
  const isWanted = ordinal < (set.spec?.replicas ?? 1);
  const pod = find();
  if (pod && (pod.metadata.deletionTimestamp || controllerOf(pod)?.uid !== set.metadata.uid)) return false;
  if (pod && (!isWanted || isFinished(pod))) await api.delete('Pod', pod.metadata);
  if (!isWanted) return !pod;
  if (pod && isServing(pod)) return true;

  for (const claim of claimsFor(set, name)) {
    const exists = cacheOf('PersistentVolumeClaim').get(claim.metadata.name, set.metadata.namespace);
    if (!exists) await api.create('PersistentVolumeClaim', claim);
  }
  if (!find()) await api.create('Pod', podFor(set, name, ordinal));
  return false;
}

function ordinalOf({ metadata: { name } }: Pod): number {
  return Number(/-(\d+)$/.exec(name)?.[1]);
}

function claimsFor({ metadata: { namespace }, spec }: StatefulSet, podName: string) {
  return (spec?.volumeClaimTemplates ?? []).map(({ metadata = {}, spec: claimSpec }) => ({
    metadata: {
      name: `${metadata.name ?? ''}-${podName}`,
      namespace,
      labels: { ...metadata.labels, ...spec?.selector.matchLabels },
      annotations: metadata.annotations,
    },
    spec: claimSpec,
  }));
}

function podFor({ metadata, spec }: StatefulSet, name: string, ordinal: number): Draft<'Pod'> {
  const { template = {}, volumeClaimTemplates = [], serviceName } = spec ?? {};
  const claimed = volumeClaimTemplates.map((claim) => claim.metadata?.name ?? '');
  const volumes = [
    ...claimed.map((volume) => ({ name: volume, persistentVolumeClaim: { claimName: `${volume}-${name}` } })),
    ...(template.spec?.volumes ?? []).filter((volume) => !claimed.includes(volume.name)),
  ];
  return podFrom('StatefulSet', metadata, template, {
    name,
    labels: { 'statefulset.kubernetes.io/pod-name': name, 'apps.kubernetes.io/pod-index': String(ordinal) },
    spec: { hostname: name, subdomain: serviceName, volumes: volumes.length > 0 ? volumes : undefined },
  });
}
