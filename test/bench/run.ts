import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { program } from "commander";
import { natsServerBin } from "../support/nats-binary.js";
import { repoRoot } from "../support/scope.js";
import { chart } from "./chart.js";
import { closeScopes, inScope, median } from "./measure.js";
import { messengerReport, neighbourReport, report, upkeepReport } from "./report.js";
import { boardWorks } from "./works/board.js";
import { chatWorks } from "./works/chat.js";
import { feedWorks } from "./works/feed.js";
import { growths } from "./works/growth.js";
import { hookWorks } from "./works/hook.js";
import { largeStoreWorks } from "./works/large-stores.js";
import { messengerCosts } from "./works/messenger.js";
import { neighbours } from "./works/neighbours.js";
import { smallCallWorks } from "./works/small-calls.js";
import { upkeep } from "./works/upkeep.js";

const FULL = {
  rounds: 3,
  seconds: 4,
  backlog: 200_000,
  subscribers: 1000,
  burst: 50_000,
  calls: 2000,
  growthDivisor: 1,
  roomsReadBackMax: Infinity,
};
const QUICK = {
  rounds: 1,
  seconds: 1,
  backlog: 20_000,
  subscribers: 200,
  burst: 3000,
  calls: 300,
  growthDivisor: 10,
  roomsReadBackMax: 40,
};

const options = program
  .name("npm run bench --")
  .description("Measures Postroom beside Redis Streams and JetStream. Needs Linux and redis-server.")
  .option("--quick", "one short round at smaller sizes")
  .option("--json", "print the results as JSON")
  .option("--only <text>", "only the works whose title holds this text", "")
  .option("--write", "put the table and the chart into docs/")
  .parse()
  .opts();
if (options.write && (options.quick || options.only)) program.error("--write is for a full run");
const plan = options.quick ? QUICK : FULL;
const chosen = ({ title }) => title.includes(options.only);

function describeMachine(withPeers) {
  const version = (command) => /\d+\.\d+\.\d+/.exec(execFileSync(command, ["--version"]))[0];
  try {
    const hardware = `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
    if (!withPeers) return `${hardware}; Node ${process.versions.node}`;
    return `${hardware}; Node ${process.versions.node}, Redis ${version("redis-server")}, nats-server ${version(natsServerBin())}`;
  } catch (error) {
    return program.error(`${error.message}; on Debian, run: apt-get install redis-server`);
  }
}

/** Runs each contender once a round, each time on servers of its own, and takes the median of each figure. */
async function runWork({ title, contenders, targets, bounds = {} }) {
  const samples = contenders.map(() => []);
  for (let round = 1; round <= plan.rounds; round++) {
    for (const [index, [name, run]] of contenders.entries()) {
      const { bodyBytes, ...sample } = await inScope((scope) => run(scope, plan));
      samples[index].push(bodyBytes ? { ...sample, diskPerBodyByte: sample.diskBytes / bodyBytes } : sample);
      console.error(`${title}, round ${round}: ${name} ${Math.round(sample.perSecond)}/s`);
    }
  }
  const medians = samples.map((rounds) =>
    Object.fromEntries(
      Object.keys(rounds[0]).map((figure) => [figure, median(rounds.map((sample) => sample[figure]))]),
    ),
  );
  const against = (name, index) =>
    index > 0 && { ratio: medians[0].perSecond / medians[index].perSecond, target: targets[name] };
  return {
    title,
    bounds: Object.entries(bounds).map(([bound, holds]) => ({ bound, met: holds(medians) })),
    contenders: contenders.map(([name], index) => ({
      name,
      ...medians[index],
      ...against(name, index),
      rounds: samples[index],
    })),
  };
}

for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, () => closeScopes().then(() => process.exit(1)));

const works = [
  ...chatWorks,
  ...smallCallWorks,
  ...largeStoreWorks,
  ...feedWorks,
  ...boardWorks,
  ...hookWorks,
].filter(chosen);
const results = {
  machine: describeMachine(works.length > 0),
  plan,
  works: [],
  growth: [],
  neighbours: [],
  upkeep: [],
  messenger: [],
};
for (const work of works) results.works.push(await runWork(work));
for (const { title, run } of growths.filter(chosen)) {
  console.error(title);
  results.growth.push(...(await inScope((scope) => run(scope, plan))));
}
for (const { title, run } of messengerCosts.filter(chosen)) {
  console.error(title);
  for (const row of await inScope((scope) => run(scope, plan))) results.messenger.push({ title, ...row });
}
for (const { title, run } of neighbours.filter(chosen)) {
  console.error(title);
  results.neighbours.push(await inScope((scope) => run(scope, plan)));
}
for (const { title, run } of upkeep.filter(chosen)) {
  console.error(title);
  results.upkeep.push(await inScope((scope) => run(scope, plan)));
}

console.log(
  options.json
    ? JSON.stringify(results, null, 2)
    : [report(results), messengerReport(results), neighbourReport(results), upkeepReport(results)]
        .join("\n\n")
        .trim(),
);
if (options.write) {
  const page = join(repoRoot, "docs/performance.md");
  const between = (mark) => new RegExp(`(?<=<!-- ${mark} -->\n).*(?=<!-- end of ${mark} -->)`, "s");
  const text = readFileSync(page, "utf8")
    .replace(between("results"), `${report(results)}\n`)
    .replace(between("messenger"), `${messengerReport(results)}\n`)
    .replace(between("neighbours"), `${neighbourReport(results)}\n`)
    .replace(between("upkeep"), `${upkeepReport(results)}\n`);
  writeFileSync(page, text);
  writeFileSync(join(repoRoot, "docs/performance.svg"), chart(results.works));
}
