// Each function turns one kind of figures into a table, as table.ts has them.

const whole = (value) => Math.round(value).toLocaleString("en");
const short = (value) => (value >= 100 ? whole(value) : value.toPrecision(3));
const optional = (value, show) => (value === undefined ? "" : show(value));
const mebibytes = (bytes) => short(bytes / 2 ** 20);
const verdict = (met) => (met ? "met" : "**missed**");
const roundsOf = ({ rounds }) => (rounds > 1 ? `Medians of ${rounds} interleaved rounds` : "One round");

/** A row's title without its table's word, which is there for `--only`. */
const shown = (title) => title.replace(/^(messenger|postgres|tasks|threads): /, "");

/** The noisy neighbours. */
export function neighbourReport(neighbours, { machine }) {
  const header = [
    "Beside",
    "Its work, s",
    "Append p99 ms",
    "Fetch p99 ms",
    "Live p99 ms",
    "Longest loop delay, ms",
    "Own MiB",
    "Target",
  ];
  const rows = neighbours.map((row) => [
    row.neighbour,
    optional(row.workMs, (ms) => short(ms / 1000)),
    ...[row.appendP99Ms, row.fetchP99Ms, row.liveP99Ms, row.loopDelayMs].map(short),
    mebibytes(row.ownBytes),
    verdict(row.met),
  ]);
  return { caption: `${machine}. One round.`, header, rows };
}

/** Compaction and backups. */
export function upkeepReport(upkeep, { machine }) {
  const rows = upkeep.map(({ work, workMs, result, target, met }) => [
    work,
    short(workMs / 1000),
    result,
    `${target}, ${verdict(met)}`,
  ]);
  return { caption: `${machine}. One round.`, header: ["Work", "Seconds", "Result", "Target"], rows };
}

/** What a busy board costs the web page. */
export function pageReport(costs, { machine, plan }) {
  const rows = costs.map(({ title, busy, busyMax, keyMs, keyP99Ms, drawnMs, elements, heapBytes }) => [
    title.replace("the page: ", ""),
    `${Math.round(busy * 100)}%`,
    `${busyMax * 100}%, ${verdict(busy <= busyMax)}`,
    ...[keyMs, keyP99Ms, drawnMs, elements, heapBytes / 2 ** 20].map(short),
  ]);
  const header = [
    "Fleet",
    "Main thread busy",
    "At most",
    "Key p50 ms",
    "Key p99 ms",
    "First drawn ms",
    "Elements",
    "Heap MiB",
  ];
  return { caption: `${machine}. Median of ${plan.rounds} rounds.`, header, rows };
}

/** The messenger's costs. */
export function messengerReport(messenger, { machine }) {
  const rows = messenger.map(({ title, figure, measured, against, baseline, ratioMax }) => [
    shown(title),
    figure,
    short(measured),
    against,
    short(baseline),
    `${short(measured / baseline)}x`,
    `${ratioMax}x, ${verdict(measured <= ratioMax * baseline)}`,
  ]);
  const header = ["Work", "Figure", "Measured", "Beside", "Its figure", "Ratio", "At most"];
  return { caption: `${machine}.`, header, rows };
}

/** What several replicas cost. */
export function replicaReport(costs, { machine }) {
  const rows = costs.map(({ title, figure, measured, against, baseline, target, met }) => [
    shown(title),
    figure,
    short(measured),
    against,
    short(baseline),
    baseline > 0 ? `${short(measured / baseline)}x` : "",
    optional(target, () => `${target}, ${verdict(met)}`),
  ]);
  const header = ["Work", "Figure", "Measured", "Beside", "Its figure", "Ratio", "Target"];
  return { caption: `${machine}.`, header, rows };
}

/** Postroom beside its peers. */
export function speedReport(works, { machine, plan }) {
  const scale = `backlog ${whole(plan.backlog)}, ${whole(plan.subscribers)} subscribers, burst ${whole(plan.burst)}`;
  return speedTable(`${machine}. ${roundsOf(plan)}; ${scale}.`, works);
}

/** Postroom on PostgreSQL beside plain SQL. */
export function postgresSpeedReport(works, { machine, plan }) {
  return speedTable(`${machine}. ${roundsOf(plan)}.`, works);
}

function speedTable(caption, works) {
  const rows = works.flatMap(({ title, contenders, bounds }) =>
    contenders.map((one, index) => [
      shown(title),
      one.name,
      whole(one.perSecond),
      optional(one.ratio, (ratio) => `${short(ratio)}x`),
      index === 0
        ? bounds.map(({ bound, met }) => `${bound}, ${verdict(met)}`).join("; ")
        : optional(one.target, (target) => `${target}x, ${verdict(one.ratio >= target)}`),
      optional(one.p50Ms, short),
      optional(one.p99Ms, short),
      optional(one.cpuMicros, short),
      optional(one.peakBytes, mebibytes),
      optional(one.diskBytes, mebibytes),
      optional(one.diskPerBodyByte, short),
    ]),
  );
  const header = [
    "Work",
    "Contender",
    "Per second",
    "Postroom is",
    "Target",
    "p50 ms",
    "p99 ms",
    "Servers' CPU µs",
    "Peak MiB",
    "Disk MiB",
    "Disk per body byte",
  ];
  return { caption, header, rows };
}

/** What a small store and a large one cost. */
export function growthReport(growth, { machine }) {
  const rows = growth.map((row) => [
    row.growth,
    row.figure,
    short(row.small),
    short(row.large),
    `${short(row.large / row.small)}x`,
    `${row.limit}, ${verdict(row.met)}`,
  ]);
  return { caption: `${machine}.`, header: ["Growth", "Figure", "Small", "Large", "Ratio", "Target"], rows };
}
