import {
  countsAsCapacity,
  type Group,
  heaviestLaunchOf,
  type Member,
  shortfallOf,
  unitsOf,
} from '../group.ts';
import { type Instant, secondsBetween } from '../time.ts';
import { isStandby } from './candidates.ts';
import { isInDoubt, type Lowering } from './group-lock.ts';
import {
  type Child,
  drainingChildren,
  type Ledger,
  noteInLedger,
  returnsExtra,
  type Spare,
} from './ledger.ts';
import { tell } from './news.ts';

// The roll never writes back a remembered desired capacity. It keeps count of what it has added, so that whatever
// others do to the capacity in the meantime survives.

export interface Books {
  group: Group;
  loweringOf: (instanceId: string) => Lowering;
  /** With no surge, the group's own replacements are watched as spares, though the roll has not paid for them. */
  watchesAllLaunches: boolean;
  now: Instant;
}

/** Brings the ledger up to date with one look at the whole group. */
export function account(ledger: Ledger, books: Books): void {
  const { group, now } = books;
  const present = new Map(group.members.filter(isPresent).map((member) => [member.instanceId, member]));
  const expectedCapacity = ledger.base + ledger.extra;

  for (const child of drainingChildren(ledger)) {
    if (!present.has(child.instanceId)) release(ledger, child, books);
  }
  ledger.lost += unitsOf(ledger.spares.filter(({ instanceId }) => !present.has(instanceId)));
  ledger.lost += unitsOf(strangersIn(group, ledger).filter((member) => !isPresent(member)));
  ledger.spares = ledger.spares.filter(({ instanceId }) => present.has(instanceId));

  for (const member of arrivalsIn(group, ledger)) {
    // A launch of the roll's own that does not show yet keeps its place.
    const isAwaiting = isInDoubt(ledger.orderedAt, now) && !ledger.launched.includes(member.instanceId);
    const reserved = isAwaiting ? ledger.launched.length * heaviestLaunchOf(group) : 0;
    if (books.watchesAllLaunches || unfilledUnits(ledger) > reserved) adoptSpare(ledger, member, now);
    else standIn(ledger, member, present, now);
  }
  ledger.queue = ledger.queue.filter((instanceId) => present.has(instanceId));
  ledger.seen = unqueuedIn(group, ledger);

  if (isLagging(ledger, group, now)) return;
  acceptReset(ledger, group);
  acceptMaximum(ledger, group, expectedCapacity, now);

  // The group is content, yet the roll is short of what it paid for: someone has scaled in.
  const missing = unfilledUnits(ledger) - shortfallOf(group);
  if (missing > 0) writeOff(ledger, missing);
  if (unfilledUnits(ledger) === 0) ledger.launched = [];
  ledger.lost = Math.min(ledger.lost, unfilledUnits(ledger));
  ledger.base = group.desiredCapacity - ledger.extra;
}

/** The group replaces a spare that ends while its old node drains. Should that drain stop, the new one is the extra. */
function standIn(
  ledger: Ledger,
  { instanceId, units }: Member,
  present: ReadonlyMap<string, Member>,
  now: Instant,
): void {
  const orphan = sparesInUse(ledger).find((use) => !present.has(use.instanceId));
  if (orphan) Object.assign(orphan, { instanceId, units, launchedAt: now });
}

export function sparesInUse(ledger: Ledger): Spare[] {
  return drainingChildren(ledger).flatMap(({ purpose, uses }) => (purpose === 'replace' ? uses : []));
}

/**
 * A cut of exactly the whole surge is more likely Terraform's reset to the configured size than a wish for a smaller
 * group. Whichever instances Auto Scaling then removes, the spares that are left take their places.
 */
function acceptReset(ledger: Ledger, { desiredCapacity }: Group): void {
  if (ledger.extra <= 1 || desiredCapacity !== ledger.base) return;
  noteInLedger(
    ledger,
    `Someone lowered the desired capacity to ${desiredCapacity}, its size without the roll. The roll ends at that size.`,
  );
  ledger.extra = 0;
  ledger.spares = [];
}

/** A scale-in that took a spare is passed on when the roll ends. Taking back what never launched is no scale-in. */
function writeOff(ledger: Ledger, units: number): void {
  const lent = Math.min(units, ledger.lost);
  ledger.extra -= units;
  ledger.lent += lent;
  const fate =
    lent > 0
      ? `The roll ends that much smaller. If it halts, lower the desired capacity by ${lent} again`
      : 'That was not taken as a wish for a smaller group';
  noteInLedger(
    ledger,
    `Someone lowered the desired capacity by ${units}, at the cost of the roll's extra capacity. ${fate}.`,
  );
}

/**
 * The units that an order for a total has added, given the desired capacity before this pass acted on it. A value
 * short of the total is taken to be someone else's: to claim it would end with the group smaller than they meant.
 */
export function unitsGained({ from, to }: { from: number; to: number }, desiredCapacity: number): number {
  const wasReached = to > from ? desiredCapacity >= to : desiredCapacity <= to;
  return desiredCapacity === from || wasReached ? to - from : 0;
}

/**
 * A raise is for whole instances: a weighted group that overshoots its desired capacity may drop a lighter, old
 * node. One that only pays for spares that are there already stays as it is.
 */
export function unitsToRaise(ledger: Ledger, group: Group, wanted: number): number {
  if (wanted <= unitsOf(ledger.spares) - freeExtra(ledger)) return wanted;
  const weight = heaviestLaunchOf(group);
  return Math.ceil(wanted / weight) * weight;
}

export function adoptSpare(ledger: Ledger, { instanceId, units, zone }: Member, now: Instant): void {
  ledger.spares.push({ instanceId, units, launchedAt: now });
  ledger.seen.push(instanceId);
  ledger.launched = ledger.launched.filter((launched) => launched !== instanceId);
  tell(ledger, { kind: 'launched', at: now, instanceId, zone });
}

export function noteSpareReady(ledger: Ledger, spare: Spare, node: string, now: Instant): void {
  if (spare.isReady) return;
  spare.isReady = true;
  tell(ledger, { kind: 'ready', at: now, instanceId: spare.instanceId, node });
  if (spare.launchedAt === undefined) return;
  const seconds = secondsBetween(spare.launchedAt, now);
  const { least = seconds, most = seconds } = ledger.bootSeconds ?? {};
  ledger.bootSeconds = { least: Math.min(least, seconds), most: Math.max(most, seconds) };
}

/** Notes since when each spare has been unfit without a break, and returns the earliest of those times. */
export function noteUnfitSpares(ledger: Ledger, unfit: ReadonlySet<string>, now: Instant): Instant {
  for (const spare of ledger.spares)
    spare.unfitSince = unfit.has(spare.instanceId) ? (spare.unfitSince ?? now) : undefined;
  return Math.min(now, ...ledger.spares.flatMap(({ unfitSince }) => unfitSince ?? []));
}

/** Extra units that no retirement under way will give back. */
export function freeExtra(ledger: Ledger): number {
  return ledger.extra - unitsOf(drainingChildren(ledger).filter(returnsExtra));
}

/** Units that the roll has paid for and that have no instance yet. */
export function unfilledUnits(ledger: Ledger): number {
  return Math.max(0, freeExtra(ledger) - unitsOf(ledger.spares));
}

export function takeSpares(ledger: Ledger, uses: readonly Spare[]): void {
  ledger.spares = ledger.spares.flatMap((spare) => {
    const units = spare.units - unitsOf(uses.filter(({ instanceId }) => instanceId === spare.instanceId));
    return units > 0 ? [{ ...spare, units }] : [];
  });
}

/** Gives a spare up to the group, if its minimum size would only have it replaced. True if so. */
export function keepAtMinimum(ledger: Ledger, group: Group, spare: Spare, now: Instant): boolean {
  const paid = Math.min(spare.units, freeExtra(ledger));
  const lowerings = ledger.extra - freeExtra(ledger);
  // A look from before the last raise would show too low a capacity.
  if (group.desiredCapacity - lowerings - paid >= group.minSize || isInDoubt(ledger.orderedAt, now))
    return false;
  takeSpares(ledger, [spare]);
  ledger.extra -= paid;
  ledger.base += paid;
  noteInLedger(
    ledger,
    `The extra instance ${spare.instanceId} stays, because the group is at its minimum size.`,
  );
  return true;
}

/** For a retirement that did not lower the capacity after all. */
export function returnSpares(ledger: Ledger, child: Child): void {
  for (const use of child.purpose === 'replace' ? child.uses : []) {
    const spare = ledger.spares.find(({ instanceId }) => instanceId === use.instanceId);
    if (spare) spare.units += use.units;
    else ledger.spares.push({ ...use, isReady: true });
  }
  child.uses = [];
}

export function release(ledger: Ledger, child: Child, { group, loweringOf, now }: Books): void {
  child.releasedAt = now;
  tell(ledger, { kind: 'released', at: now, instanceId: child.instanceId, node: child.node });
  if (child.purpose !== 'discard') ledger.retired += 1;
  const lowering = loweringOf(child.instanceId);
  if (lowering === undefined && child.purpose !== 'discard') child.isImposed = true;
  if (!returnsExtra(child)) return;

  const isAtMinimum = group.desiredCapacity - child.units < group.minSize;
  if (typeof lowering === 'number') {
    ledger.extra -= child.units;
  } else if (lowering === 'never' && child.purpose === 'discard' && isAtMinimum) {
    // Otherwise its replacement is discarded in turn.
    ledger.extra -= child.units;
    noteInLedger(
      ledger,
      `The desired capacity could not be lowered for ${child.instanceId}, and stays ${child.units} higher.`,
    );
  } else if (!isReplacing(ledger, group)) {
    returnSpares(ledger, child);
  }
}

/** If so, its new instance becomes the spare, instead of one that has taken pods already. */
function isReplacing(ledger: Ledger, group: Group): boolean {
  return shortfallOf(group) + unitsOf(arrivalsIn(group, ledger)) > 0;
}

/** The roll's own launches first: another may have come some time ago, and have pods already. */
export function arrivalsIn(group: Group, ledger: Ledger): Member[] {
  const rank = ({ instanceId }: Member) => Number(!ledger.launched.includes(instanceId));
  return strangersIn(group, ledger)
    .filter(countsAsCapacity)
    .sort((a, b) => rank(a) - rank(b));
}

/** The members that no earlier look has shown. One may be on its way out already. */
function strangersIn({ members }: Group, { queue, seen }: Ledger): Member[] {
  const known = new Set([...queue, ...seen]);
  return members.filter(({ instanceId }) => !known.has(instanceId));
}

export function unqueuedIn({ members }: Group, { queue }: Ledger): string[] {
  const queued = new Set(queue);
  return members.map(({ instanceId }) => instanceId).filter((instanceId) => !queued.has(instanceId));
}

/** Whether this look may be older than the last order. Nothing is then concluded from its sizes, or built on them. */
export function isLagging(ledger: Ledger, group: Group, now: Instant): boolean {
  const lacksRaise = unfilledUnits(ledger) > shortfallOf(group);
  const lacksCorrection = group.desiredCapacity > (ledger.correctedTo ?? Infinity);
  return isInDoubt(ledger.orderedAt, now) && (lacksRaise || lacksCorrection);
}

/** Terraform, say, may have lowered the maximum. What Auto Scaling then cuts from the capacity is the roll's loss. */
function acceptMaximum(
  ledger: Ledger,
  { maxSize, desiredCapacity }: Group,
  expectedCapacity: number,
  now: Instant,
): void {
  if (maxSize < expectedCapacity)
    ledger.extra = Math.min(ledger.extra, Math.max(0, desiredCapacity - Math.min(ledger.base, maxSize)));
  const mayPredateRaise = isInDoubt(ledger.orderedAt, now) && maxSize === ledger.maxSize?.through;
  if (maxSize !== ledger.maxSize?.to && !mayPredateRaise) ledger.maxSize = undefined;
}

export function isPresent(member: Member): boolean {
  return countsAsCapacity(member) || isStandby(member);
}

/**
 * What is left to change in the desired capacity, once no spare is left to retire by name. A roll that halted
 * takes back only what never launched, so that it costs no old node. One that succeeded also passes on the scale-in
 * that someone else asked for.
 */
export function finalCorrection(
  ledger: Ledger,
  group: Group,
  { hasSucceeded }: { hasSucceeded: boolean },
): number {
  const surplus = hasSucceeded ? ledger.extra + ledger.lent : Math.min(ledger.extra, shortfallOf(group));
  const wanted = group.desiredCapacity - surplus;
  return Math.min(group.maxSize, Math.max(group.minSize, wanted)) - group.desiredCapacity;
}
