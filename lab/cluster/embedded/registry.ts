import type { Ids } from '../../aws/ids.ts';
import type { Clock } from '../../clock.ts';
import { type Kind, type Node, type ObjectOf, type Pod, type Ref, RESOURCES } from '../api.ts';
import { admit } from './admission.ts';
import { difference, merged, toTheSecond } from './json.ts';
import { alreadyExists, failedPrecondition, notFound, staleVersion } from './status.ts';
import type { AnyObject, Store } from './store.ts';
import { validate } from './validation.ts';

/** No vowels, so that no suffix spells a word. */
const SUFFIX_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';
const SUFFIX_LENGTH = 5;
const MAX_PREFIX_LENGTH = 63 - SUFFIX_LENGTH;

export interface DeleteOptions {
  readonly gracePeriodSeconds?: number;
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
}

interface Submitted {
  readonly metadata?: Partial<AnyObject['metadata']>;
  readonly status?: unknown;
}

/** The API server's rules for writing, whoever asks and by whatever route. */
export class Registry {
  readonly store: Store;
  readonly clock: Clock;
  readonly #ids: Ids;

  constructor(store: Store, clock: Clock, ids: Ids) {
    this.store = store;
    this.clock = clock;
    this.#ids = ids;
  }

  randomSuffix(length: number): string {
    const bytes = Buffer.from(this.#ids.hex(2 * length), 'hex');
    return Array.from(bytes, (byte) => SUFFIX_LETTERS[byte % SUFFIX_LETTERS.length]).join('');
  }

  read<K extends Kind>(kind: K, ref: Ref): ObjectOf<K> {
    const object = this.store.get(kind, ref);
    if (!object) throw notFound(kind, ref.name);
    return object;
  }

  create<K extends Kind>(kind: K, draft: object): ObjectOf<K> {
    const { apiVersion, namespaced } = RESOURCES[kind];
    const { metadata = {} } = draft as Submitted;
    const namespace = namespaced && metadata.namespace;
    const name = metadata.name ?? this.#generateName(kind, metadata.generateName, namespace);
    const identity = {
      name,
      namespace,
      uid: this.#ids.uuid(),
      creationTimestamp: toTheSecond(this.clock.now()),
    };
    const submitted = merged({} as AnyObject, {
      ...draft,
      kind,
      apiVersion,
      metadata: { ...metadata, ...identity, deletionTimestamp: null, deletionGracePeriodSeconds: null },
    });

    const object = admit(kind, submitted, this.store);
    validate(kind, object);
    const namesake = this.store.get(kind, identity) as AnyObject | undefined;
    if (namesake) throw alreadyExists(kind, name, namesake.metadata.deletionTimestamp !== undefined);
    return this.store.put(kind, object) as ObjectOf<K>;
  }

  patch<K extends Kind>(
    kind: K,
    ref: Ref,
    patch: object,
    subresource?: 'status',
    manager = 'lab',
  ): ObjectOf<K> {
    const current = this.read(kind, ref) as AnyObject;
    const { status, metadata = {}, ...rest } = patch as Submitted;
    const { resourceVersion, uid, labels, annotations, finalizers, ownerReferences } = metadata;
    if (resourceVersion && resourceVersion !== current.metadata.resourceVersion)
      throw staleVersion(kind, ref.name);

    const writable = { labels, annotations, finalizers, ownerReferences };
    const change = subresource ? { metadata: { uid }, status } : { ...rest, metadata: { uid, ...writable } };
    const changed = merged(current, change);
    if (changed === current) return current as ObjectOf<K>;
    validate(kind, changed, current);
    if (changed.spec === current.spec) return this.#save(kind, changed) as ObjectOf<K>;
    const managed = kind === 'Node' ? withCordonManager(changed, current, manager) : changed;
    return this.#save(kind, nextGeneration(managed)) as ObjectOf<K>;
  }

  update<K extends Kind>(kind: K, ref: Ref, object: object, subresource?: 'status'): ObjectOf<K> {
    const {
      kind: storedKind,
      apiVersion,
      ...current
    } = this.read(kind, ref) as AnyObject & Record<string, unknown>;
    const { uid, ...metadata } = current.metadata;
    return this.patch(kind, ref, difference({ ...current, metadata }, object), subresource);
  }

  /** Returns the object's last state. It stays for its grace period, and for as long as it has finalizers. */
  delete(kind: Kind, ref: Ref, { preconditions, gracePeriodSeconds }: DeleteOptions = {}): AnyObject {
    const current: AnyObject = this.read(kind, ref);
    checkPreconditions(kind, current, preconditions);
    const graceSeconds = kind === 'Pod' ? graceSecondsOf(current as Pod, gracePeriodSeconds) : 0;
    const { deletionTimestamp, deletionGracePeriodSeconds: grantedSeconds = 0 } = current.metadata;
    if (deletionTimestamp && graceSeconds >= grantedSeconds) return current;

    const askedMs = deletionTimestamp
      ? Date.parse(deletionTimestamp) - grantedSeconds * 1000
      : this.clock.now();
    const marked = merged(deletionTimestamp ? current : nextGeneration(current), {
      metadata: {
        deletionTimestamp: toTheSecond(askedMs + graceSeconds * 1000),
        deletionGracePeriodSeconds: graceSeconds,
      },
      status: kind === 'Namespace' ? { phase: 'Terminating' } : undefined,
    });
    return this.#save(kind, marked);
  }

  #save(kind: Kind, object: AnyObject): AnyObject {
    const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata;
    const isHeld = finalizers ?? (kind === 'Namespace' && (object as ObjectOf<'Namespace'>).spec?.finalizers);
    const isOver = deletionTimestamp && !deletionGracePeriodSeconds && !isHeld;
    return isOver ? this.store.remove(kind, object) : this.store.put(kind, object);
  }

  #generateName(kind: Kind, prefix: string | undefined, namespace: string | undefined): string {
    if (prefix === undefined) return '';
    for (;;) {
      const name = prefix.slice(0, MAX_PREFIX_LENGTH) + this.randomSuffix(SUFFIX_LENGTH);
      if (!this.store.get(kind, { name, namespace })) return name;
    }
  }
}

export function checkPreconditions(
  kind: Kind,
  { metadata }: AnyObject,
  wanted: DeleteOptions['preconditions'],
): void {
  const checks = [
    ['UID', wanted?.uid, metadata.uid, 'deleted and then recreated'],
    ['ResourceVersion', wanted?.resourceVersion, metadata.resourceVersion, 'modified'],
  ] as const;
  for (const [field, expected, actual, guess] of checks) {
    if (expected === undefined || expected === actual) continue;
    const mismatch = `the ${field} in the precondition (${expected}) does not match the ${field} in record (${actual})`;
    throw failedPrecondition(kind, metadata.name, `${mismatch}. The object might have been ${guess}`);
  }
}

/** Of `managedFields`, only who set a Node's cordon is modelled. */
function withCordonManager(node: AnyObject, before: AnyObject, manager: string): AnyObject {
  const isCordoned = (object: AnyObject) => (object as Node).spec?.unschedulable === true;
  if (isCordoned(node) === isCordoned(before)) return node;
  const entry = { manager, operation: 'Update', fieldsV1: { 'f:spec': { 'f:unschedulable': {} } } };
  return { ...node, metadata: { ...node.metadata, managedFields: isCordoned(node) ? [entry] : undefined } };
}

function nextGeneration(object: AnyObject): AnyObject {
  const { generation } = object.metadata;
  return generation === undefined ? object : merged(object, { metadata: { generation: generation + 1 } });
}

/** A grace period that has begun can only be shortened, and only by asking for it. */
function graceSecondsOf({ metadata, spec, status }: Pod, askedSeconds: number | undefined): number {
  const asked = askedSeconds !== undefined && askedSeconds < 0 ? 1 : askedSeconds;
  if (metadata.deletionTimestamp) return asked ?? Infinity;
  const runsNothing = !spec?.nodeName || status?.phase === 'Succeeded' || status?.phase === 'Failed';
  return runsNothing ? 0 : (asked ?? spec.terminationGracePeriodSeconds ?? 0);
}
