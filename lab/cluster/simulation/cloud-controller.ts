import { isReady, type Node } from '../api.ts';
import { groupBy } from '../groups.ts';
import type { Context } from './context.ts';
import type { Hardware } from './hardware.ts';
import { Controller } from './loop.ts';
import { instanceIdOf, setTaints } from './node.ts';

const SHUTDOWN_TAINT = { key: 'node.cloudprovider.kubernetes.io/shutdown', effect: 'NoSchedule' };

/** The cloud node controller, which judges only Nodes that are not Ready. Returns a function that stops it. */
export function startCloudController(context: Context, hardware: Hardware): () => void {
  const { api, caches, fleet } = context;

  async function reconcile(node: Node): Promise<void> {
    const instanceId = instanceIdOf(node);
    if (instanceId === undefined || node.metadata.deletionTimestamp) return;
    const taints = node.spec?.taints ?? [];
    const others = taints.filter(({ key }) => key !== SHUTDOWN_TAINT.key);
    const tainted = others.length < taints.length;
    const state = hardware.stateOf(instanceId);

    if (isReady(node)) {
      if (tainted) await setTaints(api, node, others);
    } else if (state === 'terminated') {
      await api.delete('Node', node.metadata);
    } else if (state === 'stopped' && !tainted) {
      await setTaints(api, node, [...taints, SHUTDOWN_TAINT]);
    }
  }

  const ofInstance = groupBy(caches.nodes, instanceIdOf);
  const controller = new Controller(context, caches.nodes, () => reconcile);
  const unsubscribe = fleet.onMachineChange(({ instanceId }) => controller.wake(ofInstance(instanceId)));
  return () => {
    unsubscribe();
    controller.stop();
  };
}
