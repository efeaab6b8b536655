const whole = (value) => Math.round(value).toLocaleString("en");
const short = (value) => (value >= 100 ? whole(value) : value.toPrecision(3));
const optional = (value, show) => (value === undefined ? "" : show(value));
const mebibytes = (bytes) => short(bytes / 2 ** 20);
const verdict = (met) => (met ? "met" : "**missed**");
const roundsOf = ({ rounds }) => (rounds > 1 ? `Medians of ${rounds} interleaved rounds` : "One round");

/** A row's title without its table's word, which is there for `--only`. */
const shown = (title) => title.replace(/^(messenger|postgres|tasks): /, "");

/** A column that no row fills is left out. */
function table(header, rows) {
  const isFilled = (_, column) => rows.some((cells) => cells[column] !== "");
  const line = (cells) => `| ${cells.filter(isFilled).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

/** The noisy neighbours as Markdown. */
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
  return `${machine}. One round.\n\n${table(header, rows)}`;
}

/** Compaction and backups as Markdown. */
export function upkeepReport(upkeep, { machine }) {
  const rows = upkeep.map(({ work, workMs, result, target, met }) => [
    work,
    short(workMs / 1000),
    result,
    `${target}, ${verdict(met)}`,
  ]);
  return `${machine}. One round.\n\n${table(["Work", "Seconds", "Result", "Target"], rows)}`;
}

/** What a busy board costs the web page, as Markdown. */
export function pageReport(costs, { machine, plan }) {
  const rows = costs.map(({ title, busy, busyMax, keyMs, keyP99Ms, drawnMs, elements, heapBytes }) => [
    title.replace("the page: ", ""),
    `${Math.round(busy * 100)}%`,
    `${busyMax * 100}%, ${verdict(busy <= busyMax)}`,
    ...[keyMs, keyP99Ms, drawnMs, elements, heapBytes / 2 ** 20].map(short),
  ]);
  const heads = [
    "Fleet",
    "Main thread busy",
    "At most",
    "Key p50 ms",
    "Key p99 ms",
    "First drawn ms",
    "Elements",
    "Heap MiB",
  ];
  return `${machine}. Median of ${plan.rounds} rounds.\n\n${table(heads, rows)}`;
}

/** The messenger's costs as Markdown. */
export function messengerReport(messenger, { machine }) {
  const rows = messenger.map(({ title, figure, measured, against, baseline, ratioMax }, index) => [
    title === messenger[index - 1]?.title ? "" : shown(title),
    figure,
    short(measured),
    against,
    short(baseline),
    `${short(measured / baseline)}x`,
    `${ratioMax}x, ${verdict(measured <= ratioMax * baseline)}`,
  ]);
  return `${machine}.\n\n${table(["Work", "Figure", "Measured", "Against", "Which is", "Ratio", "At most"], rows)}`;
}

/** What several replicas cost, as Markdown. */
export function replicaReport(costs, { machine }) {
  const rows = costs.map(({ title, figure, measured, against, baseline, target, met }, index) => [
    title === costs[index - 1]?.title ? "" : shown(title),
    figure,
    short(measured),
    against,
    short(baseline),
    baseline > 0 ? `${short(measured / baseline)}x` : "",
    optional(target, () => `${target}, ${verdict(met)}`),
  ]);
  return `${machine}.\n\n${table(["Work", "Figure", "Measured", "Against", "Which is", "Ratio", "Target"], rows)}`;
}

/** Postroom beside its peers, as Markdown. */
export function speedReport(works, { machine, plan }) {
  const scale = `backlog ${whole(plan.backlog)}, ${whole(plan.subscribers)} subscribers, burst ${whole(plan.burst)}`;
  return `${machine}. ${roundsOf(plan)}; ${scale}.\n\n${speedTable(works)}`;
}

/** Postroom on PostgreSQL beside plain SQL, as Markdown. */
export function postgresSpeedReport(works, { machine, plan }) {
  return `${machine}. ${roundsOf(plan)}.\n\n${speedTable(works)}`;
}

function speedTable(works) {
  const speeds = works.flatMap(({ title, contenders, bounds }) =>
    contenders.map((one, index) => [
      index === 0 ? shown(title) : "",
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
      optional(one.diskBytes, mebibytes) + optional(one.diskPerBodyByte, (share) => ` (${short(share)})`),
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
    "Disk MiB (per body byte)",
  ];
  return table(header, speeds);
}

/** What a small store and a large one cost, as Markdown. */
export function growthReport(growth, { machine }) {
  const sizes = growth.map((row, index) => [
    row.growth === growth[index - 1]?.growth ? "" : row.growth,
    row.figure,
    short(row.small),
    short(row.large),
    `${short(row.large / row.small)}x`,
    `${row.limit}, ${verdict(row.met)}`,
  ]);
  return `${machine}.\n\n${table(["Growth", "Figure", "Small", "Large", "Ratio", "Target"], sizes)}`;
}
