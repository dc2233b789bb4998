import { isReady } from '../../../api.ts';
import { Groups } from '../../../groups.ts';
import { isSame } from '../objects.ts';
import { nextScan, Queue } from '../queue.ts';
import { isOutOfService, type World } from '../world.ts';
import { type Want, watchDemand } from './demand.ts';
import { attachmentNameOf } from './disks.ts';

const MAX_WAIT_FOR_UNMOUNT_MS = 6 * 60 * 1000;
const OPERATION_TIMEOUT_MS = 2 * 60 * 1000;
/** How often the controller checks that what it believes attached still has its VolumeAttachment. */
const VERIFY_SECONDS = 60;

/** The controller polls for the end of an attach or a detach, and tries a failed one again, ever more slowly. */
const POLLING = { firstMs: 525, factor: 1.05, longestMs: 7000 };
const RETRYING = { firstMs: 1000, factor: 2, longestMs: 122_000 };

/** What the controller believes of one disk on one node. It outlives the Node, and even the VolumeAttachment. */
interface Belief extends Want {
  readonly attachmentName: string;
  state: 'attaching' | 'attached' | 'detaching';
  sinceMs: number;
  hasFailed?: boolean;
  /** When the controller will see what has already happened. */
  noticeAtMs?: number;
  unwantedSinceMs?: number;
}

export function startAttachDetach(world: World): void {
  new AttachDetach(world).watch();
}

class AttachDetach {
  readonly #world: World;
  readonly #disks: Queue;
  readonly #nodeStatuses: Queue;
  readonly #wantsOf: (diskName: string) => ReadonlySet<Want>;
  readonly #byDisk = new Groups<Belief>();
  readonly #byNode = new Groups<Belief>();
  readonly #byAttachment = new Map<string, Belief>();
  /** By node name. A deleted Node's last word stands, until a Node of that name says otherwise. */
  readonly #inUse = new Map<string, readonly string[] | undefined>();

  constructor(world: World) {
    this.#world = world;
    this.#disks = new Queue(world, (diskName) => this.#reconcile(diskName));
    this.#nodeStatuses = new Queue(world, (nodeName) => this.#report(nodeName));
    this.#wantsOf = watchDemand(world, (diskName) => this.#disks.add(diskName));
  }

  watch(): void {
    const { cacheOf, podsOn } = this.#world;
    cacheOf('Node').onChange(({ type, object: { metadata, status } }) => {
      this.#inUse.set(metadata.name, status?.volumesInUse);
      for (const { disk, unwantedSinceMs } of this.#byNode.of(metadata.name)) {
        if (unwantedSinceMs !== undefined) this.#disks.add(disk.name);
      }
      if (type === 'added' && podsOn(metadata.name).size > 0) this.#nodeStatuses.add(metadata.name);
    });
    cacheOf('VolumeAttachment').onChange(({ object }) => {
      const belief = this.#byAttachment.get(object.metadata.name);
      if (belief) this.#disks.add(belief.disk.name);
    });
  }

  async #reconcile(diskName: string): Promise<void> {
    const wants = [...this.#wantsOf(diskName)];
    for (const belief of [...this.#byDisk.of(diskName)]) {
      if (!this.#follow(belief)) continue;
      if (wants.some(({ nodeName }) => nodeName === belief.nodeName)) {
        belief.unwantedSinceMs = undefined;
      } else if (this.#mayDetach(belief)) {
        await this.#detach(belief);
      }
    }
    for (const want of wants) {
      const holders = [...this.#byDisk.of(diskName)];
      const isTaken = holders.some(({ nodeName }) => nodeName === want.nodeName || !want.disk.isShared);
      if (!isTaken) await this.#attach(want);
    }
  }

  /** Brings a belief up to date with its VolumeAttachment. Returns false if it is gone. */
  #follow(belief: Belief): boolean {
    const { cacheOf, clock, startedMs } = this.#world;
    const attachment = cacheOf('VolumeAttachment').get(belief.attachmentName);
    const { attached, attachError, detachError } = attachment?.status ?? {};
    if (belief.state === 'detaching' ? detachError : attachError) belief.hasFailed = true;
    const hasNews = !attachment || (belief.state === 'attaching' && attached);
    if (!hasNews) return true;

    belief.noticeAtMs ??=
      belief.state === 'attached'
        ? nextScan(startedMs, VERIFY_SECONDS, clock.now())
        : nextLook(belief, clock.now());
    if (!this.#disks.isDue(belief.disk.name, belief.noticeAtMs)) return true;
    if (attachment) this.#enter(belief, 'attached');
    else this.#forget(belief);
    return attachment !== undefined;
  }

  #mayDetach(belief: Belief): boolean {
    const { cacheOf, clock } = this.#world;
    const { disk, nodeName, state, sinceMs, hasFailed } = belief;
    if (state === 'detaching') return false;
    const isBusy = state === 'attaching' && !hasFailed;
    if (isBusy && !this.#disks.isDue(disk.name, sinceMs + OPERATION_TIMEOUT_MS)) return false;

    belief.unwantedSinceMs ??= clock.now();
    const node = cacheOf('Node').get(nodeName);
    if (!this.#inUse.get(nodeName)?.includes(disk.name) || isOutOfService(node)) return true;
    return !isReady(node) && this.#disks.isDue(disk.name, belief.unwantedSinceMs + MAX_WAIT_FOR_UNMOUNT_MS);
  }

  async #detach(belief: Belief): Promise<void> {
    this.#enter(belief, 'detaching');
    // The kubelet must hear first, or it could mount a volume that is on its way out.
    await this.#report(belief.nodeName);
    await this.#world.api.delete('VolumeAttachment', { name: belief.attachmentName });
    this.#disks.add(belief.disk.name);
  }

  async #attach({ disk, nodeName }: Want): Promise<void> {
    const { api, cacheOf, clock } = this.#world;
    const name = attachmentNameOf(disk, nodeName);
    if (!cacheOf('VolumeAttachment').get(name)) {
      const spec = { attacher: disk.driver, nodeName, source: disk.source };
      await api.create('VolumeAttachment', { metadata: { name }, spec });
    }
    const belief: Belief = { disk, nodeName, attachmentName: name, state: 'attaching', sinceMs: clock.now() };
    this.#byDisk.add(disk.name, belief);
    this.#byNode.add(nodeName, belief);
    this.#byAttachment.set(name, belief);
    this.#disks.add(disk.name);
  }

  #enter(belief: Belief, state: Belief['state']): void {
    Object.assign(belief, {
      state,
      sinceMs: this.#world.clock.now(),
      hasFailed: false,
      noticeAtMs: undefined,
    });
    this.#nodeStatuses.add(belief.nodeName);
  }

  #forget(belief: Belief): void {
    this.#byDisk.delete(belief.disk.name, belief);
    this.#byNode.delete(belief.nodeName, belief);
    this.#byAttachment.delete(belief.attachmentName);
    this.#nodeStatuses.add(belief.nodeName);
  }

  async #report(nodeName: string): Promise<void> {
    const { api, cacheOf } = this.#world;
    const node = cacheOf('Node').get(nodeName);
    const attached = [...this.#byNode.of(nodeName)]
      .filter(({ state }) => state === 'attached')
      .map(({ disk }) => ({ name: disk.name, devicePath: '' }));
    if (!node || isSame(attached, node.status?.volumesAttached ?? [])) return;
    const status = { volumesAttached: attached.length > 0 ? attached : null };
    await api.patch('Node', node.metadata, { status }, 'status');
  }
}

function nextLook({ sinceMs, hasFailed }: Belief, nowMs: number): number {
  const { firstMs, factor, longestMs } = hasFailed ? RETRYING : POLLING;
  let lookMs = sinceMs + firstMs;
  for (let gapMs = firstMs; lookMs < nowMs; lookMs += gapMs) gapMs = Math.min(gapMs * factor, longestMs);
  return lookMs;
}
