import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Scope } from "../support/scope.js";

export const BODY_BYTES = 256;
const POOL = Array.from({ length: 10_007 }, () => randomBytes(BODY_BYTES));

/** The body of the nth message. Every contender gets the same ones. */
export const bodyOf = (n) => POOL[n % POOL.length];
export const roomsOf = (count, prefix = "room") => Array.from({ length: count }, (_, n) => `${prefix}-${n}`);

export function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.floor(values.length * share)];
}

export const median = (values) => quantile(values, 0.5);

/** Keeps `inFlight` calls of `work(n)` going until `count` are done or `seconds` have passed. */
export async function drive({ inFlight, count = Infinity, seconds = Infinity }, work) {
  const latencies = [];
  const startedMs = performance.now();
  const endMs = startedMs + seconds * 1000;
  let next = 0;
  const loop = async () => {
    for (let nowMs = performance.now(); next < count && nowMs < endMs; ) {
      const beganMs = nowMs;
      await work(next++);
      nowMs = performance.now();
      latencies.push(nowMs - beganMs);
    }
  };
  await Promise.all(Array.from({ length: inFlight }, loop));
  const perSecond = next / ((performance.now() - startedMs) / 1000);
  return { count: next, perSecond, p50Ms: median(latencies), p99Ms: quantile(latencies, 0.99) };
}

/** Appends messages 0 to `count` - 1, to each of the rooms in turn. */
export function appendRound(append, rooms, count) {
  return drive({ inFlight: 800, count }, (n) => append(rooms[n % rooms.length], bodyOf(n)));
}

export async function elapsedMs(work) {
  const startedMs = performance.now();
  await work();
  return performance.now() - startedMs;
}

/** The most memory that these processes have had resident, added up. Linux only. */
export function peakBytes(...children) {
  const peakOf = ({ process }) =>
    /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${process.pid}/status`, "utf8"))[1] * 1024;
  return children.reduce((sum, child) => sum + peakOf(child), 0);
}

/** Resident memory that is the process's own: not the pages of files, such as LMDB's, that it has mapped. */
export function ownBytes({ process }) {
  return /RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${process.pid}/status`, "utf8"))[1] * 1024;
}

/** The CPU time that these processes have used, added up. Linux counts it in hundredths of a second. */
export function cpuMicros(...children) {
  const ticksOf = ({ process }) => {
    const [user, system] = readFileSync(`/proc/${process.pid}/stat`, "utf8")
      .split(") ")[1]
      .split(" ")
      .slice(11);
    return Number(user) + Number(system);
  };
  return children.reduce((sum, child) => sum + ticksOf(child) * 10_000, 0);
}

export function diskBytes(dir) {
  const blocksOf = (name) => statSync(join(dir, name), { throwIfNoEntry: false })?.blocks ?? 0;
  return readdirSync(dir, { recursive: true }).reduce((sum, name) => sum + blocksOf(name) * 512, 0);
}

/** Throws unless `found` holds the bodies of messages first, first + step, and so on below `count`. */
export function verify(what, found, { first = 0, step = 1, count }) {
  const expected = Math.max(0, Math.ceil((count - first) / step));
  const same =
    found.length === expected && found.every((body, index) => bodyOf(first + index * step).equals(body));
  if (!same) throw new Error(`${what} did not read back as written: ${found.length} of ${expected} messages`);
}

export function expect(what, found, expected) {
  if (found !== expected) throw new Error(`${what} is ${found}, not ${expected}`);
}

export const LIST_PAGE = 20;

/** Reads one full page of a client's list, and gives its items. */
export async function firstPage(list, request, pageSize = LIST_PAGE) {
  const items = [];
  for await (const item of list({ ...request, pageSize })) if (items.push(item) === pageSize) break;
  expect("the length of a list", items.length, pageSize);
  return items;
}

const openScopes = new Set();

export async function inScope(work) {
  const scope = new Scope();
  openScopes.add(scope);
  try {
    return await work(scope);
  } finally {
    await scope.close();
    openScopes.delete(scope);
  }
}

export async function closeScopes() {
  for (const scope of openScopes) await scope.close();
}

/** Runs two probes in turn, after a round that warms them, and gives a row of the table. */
export async function compare(rounds, row, probeBaseline, probe) {
  const samples = [[], []];
  for (let round = 0; round <= rounds; round++) {
    samples[0].push(await probeBaseline());
    samples[1].push(await probe());
  }
  const [baseline, measured] = samples.map((values) => median(values.slice(1)));
  return { ...row, baseline, measured };
}
