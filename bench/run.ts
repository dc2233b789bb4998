import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { PART_NAMES, type PartName, PARTS } from './parts.ts';
import { provenanceNow } from './provenance.ts';
import type { PartResult, Results, Sizes } from './results.ts';

/** The lab keeps every request and every state of a large roll, and makes much garbage that dies young. */
const HEAP_FLAGS = ['--max-old-space-size=8192', '--max-semi-space-size=64'];

/** Each part has a process to itself, so that one on the virtual clock cannot hold up one on the real clock. */
export async function runParts(
  names: readonly PartName[],
  sizes: Sizes,
  onProgress: (message: string) => void,
): Promise<Results> {
  const results = new Map<PartName, PartResult>();
  async function run(name: PartName): Promise<void> {
    onProgress(`${name}: started`);
    results.set(name, await runInProcess(name, sizes));
    onProgress(`${name}: ended`);
  }
  const scheduled = (when: string) => [...new Set(names)].filter((name) => PARTS[name].schedule === when);
  await pMap(scheduled('alone'), run, { concurrency: 1 });
  await pMap([...scheduled('early'), ...scheduled('late')], run, { concurrency: availableParallelism() + 1 });
  return inOrder(Object.fromEntries(results));
}

export function inOrder(parts: Results['parts']): Results {
  const entries = PART_NAMES.flatMap((name) => (parts[name] ? [[name, parts[name]] as const] : []));
  return { format: 1, parts: Object.fromEntries(entries) };
}

async function runInProcess(name: PartName, sizes: Sizes): Promise<PartResult> {
  const child = fork(join(import.meta.dirname, 'part-process.ts'), {
    execArgv: [...process.execArgv, ...HEAP_FLAGS],
    stdio: ['ignore', process.stderr, 'inherit', 'ipc'],
  });
  let result: PartResult | undefined;
  child.on('message', (message: PartResult) => (result = message)).send({ name, sizes });
  await once(child, 'close');
  const failed = `Its process ended with ${child.signalCode ?? `status ${String(child.exitCode)}`}.`;
  return result ?? { title: PARTS[name].title, ...provenanceNow(), failed };
}
