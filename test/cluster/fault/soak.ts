import { Command, InvalidArgumentError, Option } from "commander";
import { brokerBin } from "../../support/nats-binary.js";
import { Scope } from "../../support/scope.js";
import { BoardTrial } from "./board/trial.js";
import { ChatTrial } from "./chat/trial.js";
import { runFaults } from "./run.js";

const TRIALS = { chat: ChatTrial, board: BoardTrial };

const options = new Command("npm run soak --")
  .description("Runs the fault tests over many seeds. POSTGRES_BIN chooses the PostgreSQL.")
  .addOption(new Option("--only <service>", "one service's test, not both").choices(Object.keys(TRIALS)))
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

for (const service of options.only ? [options.only] : Object.keys(TRIALS)) {
  const failed = [];
  for (let seed = options.first; seed < options.first + options.seeds; seed++) {
    if (!(await passes(service, seed))) failed.push(seed);
  }
  const verdict =
    failed.length > 0 ? `failed seeds: ${failed.join(" ")}` : `all ${options.seeds} seeds passed`;
  console.log(`${service}: ${verdict}`);
  if (failed.length > 0) process.exitCode = 1;
}

async function passes(service, seed) {
  const startedMs = Date.now();
  const log = (text) =>
    console.log(`${service} seed ${seed}, ${((Date.now() - startedMs) / 1000).toFixed(1)} s: ${text}`);
  try {
    const { history, found, evidenceDir } = await runFaults(scope, TRIALS[service], {
      seed,
      rounds: options.rounds,
      log: options.verbose ? log : undefined,
      bin: options.broker && brokerBin(options.broker),
      compareCopies: true,
    });
    if (found.length === 0) {
      log(`passed; ${TRIALS[service].summary(history)}`);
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

function positive(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}
