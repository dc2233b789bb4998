import type { Kind, ObjectOf } from './api.ts';
import type { Cache } from './cache.ts';

const NONE: ReadonlySet<never> = new Set();

/** Sets by name, of which an empty one takes no room. */
export class Groups<Member> {
  readonly #groups = new Map<string, Set<Member>>();

  of(group: string): ReadonlySet<Member> {
    return this.#groups.get(group) ?? NONE;
  }

  add(group: string, member: Member): void {
    const members = this.#groups.get(group);
    if (members) members.add(member);
    else this.#groups.set(group, new Set([member]));
  }

  delete(group: string, member: Member): void {
    const members = this.#groups.get(group);
    if (members?.delete(member) && members.size === 0) this.#groups.delete(group);
  }
}

/** A look-up that stays current, and copies nothing. Listeners that are added later see it up to date. */
export function groupBy<K extends Kind>(
  cache: Cache<K>,
  namesOf: (object: ObjectOf<K>) => string | readonly string[] | undefined,
): (group: string) => ReadonlySet<ObjectOf<K>> {
  const groups = new Groups<ObjectOf<K>>();
  const groupsOf = (object: ObjectOf<K>) => [namesOf(object) ?? []].flat();
  const add = (object: ObjectOf<K>) => {
    for (const group of groupsOf(object)) groups.add(group, object);
  };
  cache.list().forEach(add);
  cache.onChange(({ type, object, previous }) => {
    if (type !== 'deleted') add(object);
    if (previous) for (const group of groupsOf(previous)) groups.delete(group, previous);
  });
  return (group) => groups.of(group);
}
