import type { V1ObjectMeta } from '@kubernetes/client-node';
import {
  type Kind,
  type ListOptions,
  type ObjectOf,
  type Pod,
  type Ref,
  RESOURCES,
  type Wire,
} from '../api.ts';
import { Cache, type Caches, createCaches } from '../cache.ts';
import { groupBy } from '../groups.ts';
import type { ErrorHandler } from '../listeners.ts';
import { matchesFields, matchesLabels, parseFieldSelector, parseLabelSelector } from './selectors.ts';

/** What objects of all kinds have in common. */
export interface AnyObject {
  readonly metadata: Wire<V1ObjectMeta> & { name: string; uid: string; resourceVersion: string };
  readonly spec?: object;
  readonly status?: object;
}

/** In place of etcd. The caches are the storage, so none is ever behind, and no object in them is ever changed. */
export class Store {
  readonly caches: Caches;
  readonly #shelves: Record<Kind, Cache<Kind>>;
  readonly #podsOn: (nodeName: string) => ReadonlySet<Pod>;
  #version = 0;

  constructor(onError: ErrorHandler) {
    this.caches = createCaches(onError);
    const named = Object.values(this.caches) as Cache<Kind>[];
    const shelves = (Object.keys(RESOURCES) as Kind[]).map((kind) => [
      kind,
      named.find((each) => each.kind === kind) ?? new Cache(kind, onError),
    ]);
    this.#shelves = Object.fromEntries(shelves) as Record<Kind, Cache<Kind>>;
    this.#podsOn = groupBy(this.caches.pods, ({ spec }) => spec?.nodeName ?? '');
  }

  get version(): string {
    return String(this.#version);
  }

  cacheOf<K extends Kind>(kind: K): Cache<K> {
    return this.#shelves[kind] as unknown as Cache<K>;
  }

  get<K extends Kind>(kind: K, { name, namespace }: Ref): ObjectOf<K> | undefined {
    return this.cacheOf(kind).get(name, RESOURCES[kind].namespaced && namespace);
  }

  /** In the order of their keys, as etcd has them. */
  list<K extends Kind>(kind: K, options: ListOptions = {}): ObjectOf<K>[] {
    const { namespace } = options;
    const labels = parseLabelSelector(options.labelSelector ?? '');
    const fields = parseFieldSelector(kind, options.fieldSelector ?? '');
    const nodeName = fields.find(({ field, equals }) => field === 'spec.nodeName' && equals)?.value;
    return this.#candidates(kind, namespace, nodeName)
      .filter((object) => matchesLabels(labels, object.metadata.labels) && matchesFields(fields, object))
      .map((object) => ({ object, key: `${object.metadata.namespace ?? ''}/${object.metadata.name}` }))
      .sort((a, b) => (a.key < b.key ? -1 : 1))
      .map(({ object }) => object as ObjectOf<K>);
  }

  put(kind: Kind, object: AnyObject): AnyObject {
    const versioned = this.#versioned(object);
    this.#shelves[kind].put(versioned);
    return versioned;
  }

  remove(kind: Kind, lastState: AnyObject): AnyObject {
    const versioned = this.#versioned(lastState);
    this.#shelves[kind].remove(versioned);
    return versioned;
  }

  #candidates(kind: Kind, namespace: string | undefined, nodeName: string | undefined): AnyObject[] {
    if (nodeName === undefined) return this.#shelves[kind].list(RESOURCES[kind].namespaced && namespace);
    return [...this.#podsOn(nodeName)].filter(
      ({ metadata }) => namespace === undefined || metadata.namespace === namespace,
    );
  }

  #versioned(object: AnyObject): AnyObject {
    return { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.#version) } };
  }
}
