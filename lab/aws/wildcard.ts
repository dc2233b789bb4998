const compiled = new Map<string, RegExp>();

/** Matches as IAM and EC2's filters do: `*` is any text, and `?` any one character. */
export function matchesWildcard(pattern: string, text: string): boolean {
  if (isLiteral(pattern)) return pattern === text;
  const expression = compiled.get(pattern) ?? compile(pattern);
  compiled.set(pattern, expression);
  return expression.test(text);
}

/** For many texts, such as the ids of a large group. */
export function matcherOfAny(patterns: readonly string[]): (text: string) => boolean {
  const literals = new Set(patterns.filter(isLiteral));
  const others = patterns.filter((pattern) => !isLiteral(pattern));
  return (text) => literals.has(text) || others.some((pattern) => matchesWildcard(pattern, text));
}

function isLiteral(pattern: string): boolean {
  return !/[*?]/.test(pattern);
}

function compile(pattern: string): RegExp {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${source}$`, 's');
}
