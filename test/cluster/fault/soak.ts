import { execFileSync } from "node:child_process";
import { Command, InvalidArgumentError, Option } from "commander";
import { brokerBin, natsServerBin } from "../../support/nats-binary.js";
import { Scope } from "../../support/scope.js";
import { runFaults } from "./run.js";

const options = new Command("npm run soak --")
  .description("Runs the cluster fault test over many seeds.")
  .addOption(
    new Option("--broker <age>", "which nats-server, if not that of npm test").choices(["newest", "oldest"]),
  )
  .option("--first <seed>", "the first seed", positive, 1)
  .option("--seeds <count>", "how many seeds", positive, 10)
  .option("--rounds <count>", "how often each fault strikes in a run", positive, 1)
  .option("--verbose", "print each step, and the whole of an error")
  .parse()
  .opts();

const scope = new Scope();
for (const signal of ["SIGINT", "SIGTERM"])
  process.on(signal, () => scope.close().then(() => process.exit(1)));

const bin = options.broker ? brokerBin(options.broker) : natsServerBin();
console.log(`${execFileSync(bin, ["--version"])}`.trim());

const failed = [];
for (let seed = options.first; seed < options.first + options.seeds; seed++) {
  if (!(await passes(seed))) failed.push(seed);
}
console.log(failed.length > 0 ? `failed seeds: ${failed.join(" ")}` : `all ${options.seeds} seeds passed`);
process.exitCode = failed.length > 0 ? 1 : 0;

async function passes(seed) {
  const startedMs = Date.now();
  const log = (text) =>
    console.log(`seed ${seed}, ${Math.round((Date.now() - startedMs) / 1000)} s: ${text}`);
  try {
    const run = {
      seed,
      bin,
      rounds: options.rounds,
      compareCopies: true,
      log: options.verbose ? log : undefined,
    };
    const { history, found, evidenceDir } = await runFaults(scope, run);
    if (found.length === 0) {
      log(`passed; ${summaryOf(history)}`);
      return true;
    }
    const [{ rule, place, problem }] = found;
    log(`FAILED; violation 1 of ${found.length} is "${rule}": in ${place}, ${problem}; see ${evidenceDir}`);
    return false;
  } catch (error) {
    log(`FAILED; ${error.message}`);
    if (options.verbose) console.error(error);
    return false;
  } finally {
    await scope.close();
  }
}

function summaryOf({ chat, erasure, board }) {
  const stored = chat.appends.filter(({ outcome }) => outcome === "stored").length;
  const durable = board.posts.filter(({ ordinal }) => ordinal).length;
  const listed = new Set(board.lists[0].map(({ id }) => id));
  const takenIn = board.published.filter(({ id }) => listed.has(id)).length;
  const healthy = board.published.filter((post) => post.healthy).length;
  return [
    `${stored} of ${chat.appends.length} appends stored`,
    `${erasure.removals.length} trims, erasures and destroys`,
    `${durable} of ${board.posts.length} gRPC posts durable`,
    `${takenIn} of ${board.published.length} NATS posts stored (${healthy} had to be)`,
  ].join(", ");
}

function positive(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}
