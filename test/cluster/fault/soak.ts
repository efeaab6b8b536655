import { Command, InvalidArgumentError } from "commander";
import { Scope } from "../../support/scope.js";
import { violations } from "./checker.js";
import { saveEvidence } from "./evidence.js";
import { runFaults } from "./run.js";

const VIOLATIONS_SHOWN = 10;

const options = new Command("npm run soak --")
  .description("Runs the cluster fault test over many seeds.")
  .option("--first <seed>", "the first seed", positive, 1)
  .option("--seeds <count>", "how many seeds", positive, 10)
  .option("--rounds <count>", "how often each fault strikes in a run", positive, 3)
  .parse()
  .opts();

const scope = new Scope();
for (const signal of ["SIGINT", "SIGTERM"])
  process.on(signal, () => scope.close().then(() => process.exit(1)));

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
    const history = await runFaults(scope, { seed, rounds: options.rounds, compareCopies: true, log });
    const found = violations(history);
    log(`${summaryOf(history)}; ${found.length} violations`);
    for (const { rule, place, problem } of found.slice(0, VIOLATIONS_SHOWN))
      log(`${rule}: in ${place}, ${problem}`);
    if (found.length > 0) log(`the history is in ${saveEvidence(seed, history)}`);
    return found.length === 0;
  } catch (error) {
    console.error(error);
    return false;
  } finally {
    await scope.close();
  }
}

function summaryOf({ appends, cursors, rooms }) {
  const count = (wanted) => `${appends.filter(({ outcome }) => outcome === wanted).length} ${wanted}`;
  const outcomes = ["stored", "refused", "unknown"].map(count).join(", ");
  return `appends ${outcomes}; ${cursors.length} acks; ${Object.keys(rooms).length} rooms`;
}

function positive(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number above 0.");
  return Number(text);
}
