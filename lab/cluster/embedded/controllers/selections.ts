import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Pod } from '../../api.ts';
import { Groups } from '../../groups.ts';
import { isSame } from './objects.ts';
import { matchesLabels } from '../selectors.ts';

interface Selection<Tally> {
  readonly selector: V1LabelSelector;
  readonly tally: Tally;
}

interface Member<Tally> {
  pod: Pod;
  readonly tallies: Tally[];
}

/** Keeps a running tally of the pods that match each selector asked for, so that nobody has to count them again. */
export class Selections<Tally> {
  readonly #createTally: () => Tally;
  readonly #count: (tally: Tally, pod: Pod, change: 1 | -1) => void;
  readonly #tallies = new Map<string, Tally>();
  readonly #members = new Map<string, Member<Tally>>();
  // A selector is filed under one label that it requires, and a pod under each that it has.
  readonly #selectionsByLabel = new Groups<Selection<Tally>>();
  readonly #membersByLabel = new Groups<Member<Tally>>();

  constructor(createTally: () => Tally, count: (tally: Tally, pod: Pod, change: 1 | -1) => void) {
    this.#createTally = createTally;
    this.#count = count;
  }

  of(namespace: string | undefined, selector: V1LabelSelector): Tally {
    const key = JSON.stringify([namespace, selector]);
    const known = this.#tallies.get(key);
    if (known) return known;

    const selection = { selector, tally: this.#createTally() };
    const label = filingsOf(namespace, selector.matchLabels).at(-1) ?? '';
    this.#tallies.set(key, selection.tally);
    this.#selectionsByLabel.add(label, selection);
    for (const member of this.#membersByLabel.of(label)) this.#offer(member, selection);
    return selection.tally;
  }

  put(pod: Pod): void {
    const { uid, namespace, labels } = pod.metadata;
    const known = this.#members.get(uid);
    if (known && isSame(known.pod.metadata.labels, labels)) {
      for (const tally of known.tallies) {
        this.#count(tally, known.pod, -1);
        this.#count(tally, pod, 1);
      }
      known.pod = pod;
      return;
    }

    this.remove(uid);
    const member = { pod, tallies: [] };
    this.#members.set(uid, member);
    for (const label of filingsOf(namespace, labels)) {
      this.#membersByLabel.add(label, member);
      for (const selection of this.#selectionsByLabel.of(label)) this.#offer(member, selection);
    }
  }

  remove(uid: string): void {
    const member = this.#members.get(uid);
    if (!member) return;
    const { namespace, labels } = member.pod.metadata;
    this.#members.delete(uid);
    for (const label of filingsOf(namespace, labels)) this.#membersByLabel.delete(label, member);
    for (const tally of member.tallies) this.#count(tally, member.pod, -1);
  }

  #offer(member: Member<Tally>, { selector, tally }: Selection<Tally>): void {
    if (!matchesLabels(selector, member.pod.metadata.labels)) return;
    member.tallies.push(tally);
    this.#count(tally, member.pod, 1);
  }
}

/** The namespace alone comes first, for selectors that require no label. */
function filingsOf(namespace = '', labels: Readonly<Record<string, string>> = {}): string[] {
  return [namespace, ...Object.entries(labels).map(([key, value]) => `${namespace}/${key}=${value}`)];
}

export function addTo<Key>(counts: Map<Key, number>, key: Key, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}
