import type { V1LabelSelector, V1PodAffinityTerm } from '@kubernetes/client-node';
import type { Node, Pod } from '../../../api.ts';
import { Groups } from '../../../groups.ts';
import { addTo, Selections } from '../selections.ts';
import { matchesLabels } from '../../selectors.ts';
import { addResources, allocatableOf, noResources, requestsOf, type Resources } from './resources.ts';

/** A node as the scheduler sees it. */
export interface Host {
  readonly name: string;
  node: Node;
  labels: ReadonlyMap<string, string>;
  allocatable: ReturnType<typeof allocatableOf>;
  maxClaims: number;
  readonly used: Resources;
  /** What was worked out from the Node alone. It is emptied when that changes. */
  verdicts: Map<object, Verdict>;
}

export interface Verdict {
  readonly refusal: string | undefined;
  readonly isSelected: boolean;
  readonly unwelcomeTaints: number;
  readonly preference: number;
}

/** Numbers of pods, by node name. */
export type Counts = ReadonlyMap<string, number>;

interface Repulsion {
  readonly term: V1PodAffinityTerm;
  readonly counts: Map<string, number>;
}

interface Seat {
  readonly pod: Pod;
  readonly nodeName: string;
  readonly requests: Resources;
}

/** Which pods are on which node, those that only wait for their volumes to be made included. */
export class Occupancy {
  readonly hosts: Host[] = [];
  readonly #hostsByName = new Map<string, Host>();
  readonly #usedByNode = new Map<string, Resources>();
  readonly #seats = new Map<string, Seat>();
  readonly #repulsions = new Map<string, Repulsion>();
  readonly #repulsionsByNamespace = new Groups<Repulsion>();
  readonly #selections = new Selections(
    () => ({ all: new Map<string, number>(), staying: new Map<string, number>() }),
    ({ all, staying }, { metadata, spec }, change) => {
      addTo(all, spec?.nodeName ?? '', change);
      if (!metadata.deletionTimestamp) addTo(staying, spec?.nodeName ?? '', change);
    },
  );

  host(name: string): Host | undefined {
    return this.#hostsByName.get(name);
  }

  putNode(node: Node): void {
    const { name } = node.metadata;
    const labels = new Map(Object.entries(node.metadata.labels ?? {}));
    const facts = { node, labels, allocatable: allocatableOf(node), verdicts: new Map<object, Verdict>() };
    const known = this.host(name);
    if (known) {
      Object.assign(known, facts);
      return;
    }
    const host = { name, ...facts, maxClaims: Infinity, used: this.#usedOn(name) };
    this.hosts.push(host);
    this.#hostsByName.set(name, host);
  }

  removeNode(name: string): void {
    const host = this.host(name);
    if (host) this.hosts.splice(this.hosts.indexOf(host), 1);
    this.#hostsByName.delete(name);
  }

  nodeNameOf({ metadata }: Pod): string | undefined {
    return this.#seats.get(metadata.uid)?.nodeName;
  }

  seat(pod: Pod, nodeName: string): void {
    if (this.nodeNameOf(pod) !== nodeName) {
      this.unseat(pod);
      const seat = { pod, nodeName, requests: requestsOf(pod) };
      this.#seats.set(pod.metadata.uid, seat);
      this.#count(seat, 1);
    }
    this.#selections.put(pod.spec?.nodeName ? pod : { ...pod, spec: { containers: [], nodeName } });
  }

  /** Returns whether it had a seat. */
  unseat({ metadata: { uid } }: Pod): boolean {
    const seat = this.#seats.get(uid);
    if (!seat) return false;
    this.#seats.delete(uid);
    this.#selections.remove(uid);
    this.#count(seat, -1);
    return true;
  }

  /** A terminating pod still counts for affinity, but no longer for spreading. */
  matching(namespace: string | undefined, selector: V1LabelSelector): { all: Counts; staying: Counts } {
    return this.#selections.of(namespace, selector);
  }

  /** The anti-affinity terms of seated pods that `pod` matches, and where those pods are. */
  repelling({ metadata: { namespace = '', labels } }: Pod): { term: V1PodAffinityTerm; counts: Counts }[] {
    return [...this.#repulsionsByNamespace.of(namespace)].filter(
      ({ term }) => term.labelSelector && matchesLabels(term.labelSelector, labels),
    );
  }

  #count({ pod, nodeName, requests }: Seat, change: 1 | -1): void {
    addResources(this.#usedOn(nodeName), requests, change);
    const { namespace = '' } = pod.metadata;
    for (const term of pod.spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ??
      []) {
      const key = JSON.stringify([namespace, term]);
      const repulsion = this.#repulsions.get(key) ?? { term, counts: new Map<string, number>() };
      this.#repulsions.set(key, repulsion);
      for (const each of term.namespaces ?? [namespace]) this.#repulsionsByNamespace.add(each, repulsion);
      addTo(repulsion.counts, nodeName, change);
    }
  }

  #usedOn(nodeName: string): Resources {
    const used = this.#usedByNode.get(nodeName) ?? noResources();
    this.#usedByNode.set(nodeName, used);
    return used;
  }
}
