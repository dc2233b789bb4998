import type { Fleet, Machine, MachineState } from '../../fleet.ts';
import { Groups } from '../groups.ts';

/** What is so in EC2, whatever Kubernetes believes: each machine's state, and where each volume is plugged in. */
export class Hardware {
  readonly #fleet: Fleet;
  readonly #states = new Map<string, MachineState>();
  readonly #instanceByVolume = new Map<string, string>();
  readonly #volumesByInstance = new Groups<string>();

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  observe({ instanceId, state }: Machine): void {
    this.#states.set(instanceId, state);
    if (state !== 'terminated') return;
    for (const volumeId of this.volumesOf(instanceId)) this.detach(volumeId, instanceId);
  }

  /** An instance that EC2 does not know is as good as terminated. */
  stateOf(instanceId: string): MachineState {
    return this.#states.get(instanceId) ?? 'terminated';
  }

  instanceOf(volumeId: string): string | undefined {
    return this.#instanceByVolume.get(volumeId);
  }

  volumesOf(instanceId: string): string[] {
    return [...this.#volumesByInstance.of(instanceId)];
  }

  /** Returns false if the volume is attached already, or the instance is in no state to take it. */
  attach(volumeId: string, instanceId: string): boolean {
    const state = this.stateOf(instanceId);
    if (this.#instanceByVolume.has(volumeId) || (state !== 'running' && state !== 'stopped')) return false;
    // EC2 goes first, since it refuses a volume that it does not know.
    this.#fleet.setVolumeAttachment(volumeId, instanceId);
    this.#instanceByVolume.set(volumeId, instanceId);
    this.#volumesByInstance.add(instanceId, volumeId);
    return true;
  }

  detach(volumeId: string, instanceId: string): void {
    if (this.instanceOf(volumeId) !== instanceId) return;
    this.#instanceByVolume.delete(volumeId);
    this.#volumesByInstance.delete(instanceId, volumeId);
    this.#fleet.setVolumeAttachment(volumeId, undefined);
  }
}

export function isOff(state: MachineState): boolean {
  return state === 'stopped' || state === 'terminated';
}
