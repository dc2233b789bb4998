import type { Tags } from './environment.ts';
import { AwsError } from './service.ts';
import { matcherOfAny } from './wildcard.ts';

type Field<Item> = (item: Item) => readonly string[];

/** Turns a Describe call's `Filters` into a test. Tag filters are built in, and `fields` adds the others. */
export function matcherFor<Item extends { readonly tags: Tags }>(
  filters: readonly { Name: string; Values: string[] }[],
  fields: Readonly<Record<string, Field<Item>>> = {},
): (item: Item) => boolean {
  const tests = filters.map(({ Name, Values }) => {
    const field = fields[Name] ?? tagField(Name);
    const matches = matcherOfAny(Values);
    return (item: Item) => field(item).some(matches);
  });
  return (item) => tests.every((test) => test(item));
}

function tagField(name: string): Field<{ readonly tags: Tags }> {
  if (name === 'tag-key') return ({ tags }) => Object.keys(tags);
  if (name === 'tag-value') return ({ tags }) => Object.values(tags);
  if (!name.startsWith('tag:'))
    throw new AwsError('InvalidParameterValue', `The filter '${name}' is invalid`);
  return ({ tags }) => {
    const value = tags[name.slice('tag:'.length)];
    return value === undefined ? [] : [value];
  };
}
