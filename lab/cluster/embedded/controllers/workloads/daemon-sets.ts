import type { ObjectOf, Pod } from '../../../api.ts';
import { groupBy, Groups } from '../../../groups.ts';
import { isFinished } from '../../../simulation/pod-status.ts';
import { controllerOf, isSame, keyOf, lookUp, reportCounts } from '../objects.ts';
import { Queue } from '../queue.ts';
import { pinnedNodeOf, type PodSpec, selectsNode, untolerated } from '../selectors.ts';
import { altersPlacement, isGoing, type World } from '../world.ts';
import { podFrom, settleEach, watchOwnedPods } from './owned-pods.ts';

type DaemonSet = ObjectOf<'DaemonSet'>;

const TOLERATIONS = Object.entries({
  'not-ready': 'NoExecute',
  unreachable: 'NoExecute',
  'disk-pressure': 'NoSchedule',
  'memory-pressure': 'NoSchedule',
  'pid-pressure': 'NoSchedule',
  unschedulable: 'NoSchedule',
}).map(([name, effect]) => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists', effect }));

const REQUIRED_COUNTS = [
  'desiredNumberScheduled',
  'currentNumberScheduled',
  'numberMisscheduled',
  'numberReady',
];

export function startDaemonSets(world: World): void {
  const { api, cacheOf, randomSuffix } = world;
  const sets = cacheOf('DaemonSet');
  const nodes = cacheOf('Node');
  const podsAt = groupBy(cacheOf('Pod'), (pod) => {
    const owner = controllerOf(pod);
    return owner?.kind === 'DaemonSet' ? [`${owner.uid}/${nodeNameOf(pod)}`] : [];
  });
  /** By the set's key, the nodes that need a look. */
  const touched = new Groups<string>();
  /** By the set's UID, the nodes that should have its pod. */
  const eligible = new Groups<string>();

  const queue = new Queue(world, async (key) => {
    const set = lookUp(sets, key);
    if (!set || isGoing(world, set.metadata)) return;
    await settleEach(touched, key, (nodeName) => settle(set, nodeName));
    await report(set);
  });

  async function settle(set: DaemonSet, nodeName: string): Promise<void> {
    const { metadata } = set;
    const node = nodes.get(nodeName);
    const spec = podSpecOf(set);
    const mayStay = node && selectsNode(spec, node) && untolerated(spec, node, 'NoExecute').length === 0;
    const mayStart = mayStay && untolerated(spec, node, 'NoSchedule').length === 0;
    if (mayStart) eligible.add(metadata.uid, nodeName);
    else eligible.delete(metadata.uid, nodeName);

    const pods = () => podsAt(`${metadata.uid}/${nodeName}`);
    for (const pod of [...pods()]) {
      // A pod that is bound to a missing node is left to the pod collector.
      const isUnwanted = node ? !mayStay || isFinished(pod) : !pod.spec?.nodeName;
      if (isUnwanted && !pod.metadata.deletionTimestamp) await api.delete('Pod', pod.metadata);
    }
    if (!mayStart || pods().size > 0) return;
    const own = { name: `${metadata.name}-${randomSuffix(5)}`, spec: pinnedTo(nodeName, spec) };
    await api.create('Pod', podFrom('DaemonSet', metadata, set.spec?.template ?? {}, own));
  }

  function report(set: DaemonSet): Promise<void> {
    const desired = eligible.of(set.metadata.uid).size;
    const { active, ready } = countsOf(set.metadata.uid);
    const counts = {
      observedGeneration: set.metadata.generation,
      desiredNumberScheduled: desired,
      currentNumberScheduled: Math.min(active, desired),
      updatedNumberScheduled: Math.min(active, desired),
      numberMisscheduled: Math.max(0, active - desired),
      numberReady: Math.min(ready, desired),
      numberAvailable: Math.min(ready, desired),
      numberUnavailable: Math.max(0, desired - ready),
    };
    return reportCounts(api, 'DaemonSet', set, counts, REQUIRED_COUNTS);
  }

  function touch(key: string, nodeName: string): void {
    touched.add(key, nodeName);
    queue.add(key);
  }

  const countsOf = watchOwnedPods(world, 'DaemonSet', (key, pod) => touch(key, nodeNameOf(pod)));
  nodes.onChange((change) => {
    if (!altersPlacement(change)) return;
    for (const set of sets.list()) touch(keyOf(set.metadata), change.object.metadata.name);
  });
  sets.onChange(({ object, previous }) => {
    if (isSame(object.spec, previous?.spec)) return;
    queue.add(keyOf(object.metadata));
    for (const node of nodes.list()) touch(keyOf(object.metadata), node.metadata.name);
  });
}

function nodeNameOf({ spec }: Pod): string {
  return spec?.nodeName ?? pinnedNodeOf(spec) ?? '';
}

function podSpecOf(set: DaemonSet): PodSpec {
  const spec = set.spec?.template.spec;
  const others = spec?.tolerations?.filter(
    (own) => !TOLERATIONS.some(({ key, effect }) => own.key === key && own.effect === effect),
  );
  return { containers: [], ...spec, tolerations: [...(others ?? []), ...TOLERATIONS] };
}

function pinnedTo(nodeName: string, spec: PodSpec): PodSpec {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }];
  const nodeAffinity = {
    ...spec.affinity?.nodeAffinity,
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  return { ...spec, affinity: { ...spec.affinity, nodeAffinity } };
}
