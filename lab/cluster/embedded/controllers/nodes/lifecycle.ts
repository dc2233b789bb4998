import { isReady, type Node } from '../../../api.ts';
import { timestamp } from '../../../simulation/context.ts';
import { ZONE_LABEL } from '../../../simulation/ebs.ts';
import { groupBy } from '../../../groups.ts';
import { BEATING_ANNOTATION, NODE_LEASE_NAMESPACE } from '../../../simulation/heartbeat.ts';
import { setTaints } from '../../../simulation/node.ts';
import { setPodCondition } from '../objects.ts';
import { nextScan, Queue } from '../queue.ts';
import type { Taint } from '../selectors.ts';
import type { World } from '../world.ts';

const NOT_READY = 'node.kubernetes.io/not-ready';
const UNREACHABLE = 'node.kubernetes.io/unreachable';
const UNSCHEDULABLE = 'node.kubernetes.io/unschedulable';
const CONDITION_TYPES = ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'Ready'];

const STARTUP_GRACE_MS = 60_000;
/** The defaults are a scan every 5 s and a grace period of 50 s. Whoever shortens the one shortens the other. */
const SCANS_PER_GRACE_PERIOD = 10;
const EVICTION = { everyMs: 10_000, troubledEveryMs: 100_000, troubledShare: 0.55, largeZone: 50 };

/** Notices lost heartbeats, and keeps a Node's taints, and the readiness of its pods, in step with its condition. */
export function startNodeLifecycle(world: World): void {
  const { api, cacheOf, clock, nodeMonitorGraceSeconds, podsOn, startedMs } = world;
  const nodes = cacheOf('Node');
  const leases = cacheOf('Lease');
  const nodesThatAre = groupBy(nodes, (node) => [healthOf(node), `${healthOf(node)} in ${zoneOf(node)}`]);
  const lastEvictionMs = new Map<string, number>();

  const queue: Queue = new Queue(world, async (name) => {
    let node = nodes.get(name);
    if (!node) return;
    if (readinessOf(node)?.status !== 'Unknown' && isLost(node)) node = await markUnknown(node);

    const taints = node.spec?.taints ?? [];
    const wanted = taintsFor(node);
    const kept = taints.filter((taint) => !isManaged(taint) || has(wanted, taint));
    const added = wanted.filter((taint) => !has(taints, taint));
    if (kept.length < taints.length || added.length > 0) await setTaints(api, node, [...kept, ...added]);

    if (isReady(node) || !readinessOf(node)) return;
    for (const pod of [...podsOn(name)].filter(isReady)) {
      await setPodCondition(api, pod, { type: 'Ready', status: 'False' }, clock.now());
    }
  });

  function isLost(node: Node): boolean {
    const { name, creationTimestamp = '' } = node.metadata;
    const lease = leases.get(name, NODE_LEASE_NAMESPACE);
    if (lease?.metadata.annotations?.[BEATING_ANNOTATION]) return false;
    const signs = [creationTimestamp, readinessOf(node)?.lastHeartbeatTime, lease?.spec?.renewTime];
    const lastSignMs = Math.max(...signs.map((time) => (time ? Date.parse(time) : 0)));
    const graceMs = readinessOf(node) ? nodeMonitorGraceSeconds * 1000 : STARTUP_GRACE_MS;
    const scan = (timeMs: number) =>
      nextScan(startedMs, nodeMonitorGraceSeconds / SCANS_PER_GRACE_PERIOD, timeMs);
    return queue.isDue(name, scan(scan(lastSignMs) + graceMs));
  }

  function markUnknown({ metadata, status }: Node): Promise<Node> {
    const conditions = CONDITION_TYPES.map((type) => ({
      ...status?.conditions?.find((known) => known.type === type),
      type,
      status: 'Unknown',
      reason: 'NodeStatusUnknown',
      message: 'Kubelet stopped posting node status.',
      lastTransitionTime: timestamp(clock.now()),
    }));
    const others = status?.conditions?.filter(({ type }) => !CONDITION_TYPES.includes(type)) ?? [];
    const { resourceVersion } = metadata;
    const patch = { metadata: { resourceVersion }, status: { conditions: [...others, ...conditions] } };
    return api.patch('Node', metadata, patch, 'status');
  }

  function taintsFor(node: Node): Taint[] {
    const effects = (key: string, ...all: string[]) =>
      all.map((effect) => ({ key, effect, timeAdded: timestamp(clock.now()) }));
    const cordon = node.spec?.unschedulable ? effects(UNSCHEDULABLE, 'NoSchedule') : [];
    const readiness = readinessOf(node)?.status ?? 'True';
    if (readiness === 'True') return cordon;
    const key = readiness === 'False' ? NOT_READY : UNREACHABLE;
    return [...cordon, ...effects(key, 'NoSchedule', ...(mayEvictFrom(node) ? ['NoExecute'] : []))];
  }

  /** When many nodes seem lost the fault is more likely the network's, so evictions slow down or stop. */
  function mayEvictFrom(node: Node): boolean {
    if (nodesThatAre('ready').size === 0) return false;
    if (node.spec?.taints?.some((taint) => isManaged(taint) && taint.effect === 'NoExecute')) return true;

    const zone = zoneOf(node);
    const lost = nodesThatAre(`lost in ${zone}`).size;
    const size = lost + nodesThatAre(`ready in ${zone}`).size;
    const isTroubled = lost > 2 && lost < size && lost / size >= EVICTION.troubledShare;
    if (isTroubled && size <= EVICTION.largeZone) return false;
    const everyMs = isTroubled ? EVICTION.troubledEveryMs : EVICTION.everyMs;
    if (!queue.isDue(node.metadata.name, (lastEvictionMs.get(zone) ?? -Infinity) + everyMs)) return false;
    lastEvictionMs.set(zone, clock.now());
    return true;
  }

  nodes.onChange(({ type, object, previous }) => {
    queue.add(object.metadata.name);
    if (type === 'updated' && isReady(object) === isReady(previous)) return;
    for (const { metadata } of nodesThatAre('lost')) queue.add(metadata.name);
  });
  leases.onChange(({ object: { metadata } }) => {
    if (metadata.namespace === NODE_LEASE_NAMESPACE) queue.add(metadata.name);
  });
}

function readinessOf({ status }: Node) {
  return status?.conditions?.find(({ type }) => type === 'Ready');
}

function healthOf(node: Node): string {
  return isReady(node) ? 'ready' : 'lost';
}

function zoneOf({ metadata }: Node): string {
  return metadata.labels?.[ZONE_LABEL] ?? '';
}

function isManaged({ key }: Taint): boolean {
  return key === NOT_READY || key === UNREACHABLE || key === UNSCHEDULABLE;
}

function has(taints: readonly Taint[], { key, effect }: Taint): boolean {
  return taints.some((taint) => taint.key === key && taint.effect === effect);
}
