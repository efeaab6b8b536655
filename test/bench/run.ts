import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { program } from "commander";
import { natsServerBin } from "../support/nats-binary.js";
import { postgresProgram } from "../support/postgres-programs.js";
import { repoRoot } from "../support/scope.js";
import { chart } from "./chart.js";
import { writeToDocs } from "./docs.js";
import { closeScopes, inScope, median } from "./measure.js";
import {
  growthReport,
  messengerReport,
  neighbourReport,
  pageReport,
  postgresSpeedReport,
  replicaReport,
  speedReport,
  upkeepReport,
} from "./report.js";
import { markdown } from "./table.js";
import { conversationCosts } from "./works/conversations.js";
import { firstCalls } from "./works/first-call.js";
import { growths } from "./works/growth.js";
import { hookCosts } from "./works/hook.js";
import { messengerCosts } from "./works/messenger.js";
import { neighbours } from "./works/neighbours.js";
import { pageCosts } from "./works/page.js";
import { postgresGrowths } from "./works/postgres-growth.js";
import { replicaCosts } from "./works/postgres-replicas.js";
import { postgresWorks } from "./works/postgres-speed.js";
import { scales } from "./works/scale.js";
import { speedWorks } from "./works/speed.js";
import { taskCosts, taskGrowths } from "./works/tasks.js";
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
  .description(
    "Measures Postroom beside Redis Streams, JetStream and plain SQL. Needs Linux, redis-server and PostgreSQL.",
  )
  .option("--quick", "one short round at smaller sizes, of the speed table unless --only is given")
  .option("--json", "print the results as JSON")
  .option("--only <text>", "only the table of this name, or the rows whose title holds this text", "")
  .option("--list", "print the table and title of each row, and run nothing")
  .option("--rounds <count>", "how often each contender runs", Number)
  .option("--write", "update docs/performance.md from each of its tables that ran whole")
  .parse()
  .opts();
if (options.write && options.quick) program.error("--write is for a run at full size");
const sizes = options.quick ? QUICK : FULL;
const plan = { ...sizes, rounds: options.rounds ?? sizes.rounds };
if (!(Number.isInteger(plan.rounds) && plan.rounds > 0)) program.error("--rounds must be 1 or more");

function describeMachine(withPeers, withBroker, withPostgres) {
  const version = (command) => /\d+(\.\d+)+/.exec(execFileSync(command, ["--version"]))[0];
  const programs = [`Node ${process.versions.node}`];
  try {
    if (withPeers) programs.push(`Redis ${version("redis-server")}`);
    if (withPeers || withBroker) programs.push(`nats-server ${version(natsServerBin())}`);
    if (withPostgres) programs.push(`PostgreSQL ${version(postgresProgram("postgres"))}`);
  } catch (error) {
    program.error(`${error.message}; on Debian, run: apt-get install redis-server postgresql`);
  }
  return `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB; ${programs.join(", ")}`;
}

/** Takes the median of each figure. `samples` has each contender's name and rounds, ours first. */
function summarise({ title, targets, bounds = {} }, samples) {
  const medians = samples.map(([, rounds]) =>
    Object.fromEntries(
      Object.keys(rounds[0]).map((figure) => [figure, median(rounds.map((sample) => sample[figure]))]),
    ),
  );
  const against = (name, index) =>
    index > 0 && { ratio: medians[0].perSecond / medians[index].perSecond, target: targets[name] };
  return {
    title,
    bounds: Object.entries(bounds).map(([bound, holds]) => ({ bound, met: holds(medians) })),
    contenders: samples.map(([name, rounds], index) => ({
      name,
      ...medians[index],
      ...against(name, index),
      rounds,
    })),
  };
}

let running;

/** Gives a contender's client a new process, which the heap that earlier rows leave cannot slow. */
async function runAlone(title, index) {
  const child = fork(new URL("run-contender.ts", import.meta.url), [JSON.stringify({ title, index, plan })]);
  running = { child, closed: once(child, "close") };
  let sample;
  child.on("message", (message) => (sample = message));
  await running.closed;
  running = undefined;
  if (!sample) throw new Error(`a contender failed at: ${title}`);
  return sample;
}

/** Runs each contender once a round, each time on servers of its own. Of those with one name, the fastest counts. */
async function runWork(work) {
  const samples = work.contenders.map(([name]) => [name, []]);
  for (let round = 1; round <= plan.rounds; round++) {
    for (const [index, [name]] of work.contenders.entries()) {
      const { bodyBytes, ...sample } = await runAlone(work.title, index);
      const [, rounds] = samples[index];
      rounds.push(bodyBytes ? { ...sample, diskPerBodyByte: sample.diskBytes / bodyBytes } : sample);
      console.error(`${work.title}, round ${round}: ${name} ${Math.round(sample.perSecond)}/s`);
    }
  }
  const rateOf = ([, rounds]) => median(rounds.map(({ perSecond }) => perSecond));
  const fastestAs = (name) =>
    samples.filter(([one]) => one === name).sort((a, b) => rateOf(b) - rateOf(a))[0];
  return summarise(
    work,
    samples.filter((sample) => sample === fastestAs(sample[0])),
  );
}

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    running?.child.kill("SIGTERM");
    await Promise.all([closeScopes(), running?.closed]);
    process.exit(1);
  });
}

const measure = ({ title, run }) => {
  console.error(title);
  return inScope((scope) => run(scope, plan));
};
const titled = async (row) => (await measure(row)).map((figures) => ({ title: row.title, ...figures }));
const summarised = async (row) => summarise(row, await measure(row));

const only = options.only || (options.quick ? "speed" : "");

/** `name` is a table's name for --only and on the page, and `key` is that of its figures in the JSON. */
const tables = [
  { name: "speed", key: "works", rows: speedWorks, run: runWork, report: speedReport },
  {
    name: "postgres-speed",
    key: "postgresSpeed",
    rows: postgresWorks,
    run: summarised,
    report: postgresSpeedReport,
  },
  {
    name: "postgres-replicas",
    key: "postgresReplicas",
    rows: replicaCosts,
    run: titled,
    report: replicaReport,
  },
  {
    name: "postgres-growth",
    key: "postgresGrowth",
    rows: postgresGrowths,
    run: measure,
    report: growthReport,
  },
  { name: "growth", key: "growth", rows: [...growths, ...firstCalls], run: measure, report: growthReport },
  { name: "scale", key: "scale", rows: scales, run: measure, report: growthReport },
  { name: "messenger", key: "messenger", rows: messengerCosts, run: titled, report: messengerReport },
  { name: "threads", key: "threads", rows: conversationCosts, run: titled, report: messengerReport },
  { name: "neighbours", key: "neighbours", rows: neighbours, run: measure, report: neighbourReport },
  { name: "upkeep", key: "upkeep", rows: upkeep, run: measure, report: upkeepReport },
  { name: "agents", key: "agents", rows: hookCosts, run: titled, report: replicaReport },
  { name: "task-growth", key: "taskGrowth", rows: taskGrowths, run: measure, report: growthReport },
  { name: "task-speed", key: "taskSpeed", rows: taskCosts, run: titled, report: replicaReport },
  { name: "page", key: "page", rows: pageCosts, run: titled, report: pageReport },
].map((table) => ({
  ...table,
  chosen: table.rows.filter(({ title }) => table.name === only || title.includes(only)),
}));
if (tables.every(({ chosen }) => chosen.length === 0)) program.error("--only matches no table and no row");
if (options.list) {
  for (const { name, chosen } of tables) for (const { title } of chosen) console.log(`${name}\t${title}`);
  process.exit(0);
}

const uses = (server) => tables.some(({ chosen }) => chosen.some(({ title }) => server.test(title)));
const results = {
  machine: describeMachine(tables[0].chosen.length > 0, uses(/JetStream/), uses(/postgres/i)),
  plan,
};
for (const { name, key, rows, chosen, run, report } of tables) {
  results[key] = [];
  for (const row of chosen) results[key] = results[key].concat(await run(row));
  const table = report(results[key], results);
  if (chosen.length > 0 && !options.json) console.log(`${markdown(table)}\n`);
  if (!options.write || chosen.length < rows.length) continue;
  writeToDocs(name, table);
  if (name === "speed") writeFileSync(join(repoRoot, "docs/performance.svg"), chart(results.works));
}
if (options.json) console.log(JSON.stringify(results, null, 2));
