import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir } from "../../support/scope.js";
import { Random } from "./random.js";

/**
 * Runs one service's Trial, with every fault once in each round, and gives {history, found, evidenceDir}, where
 * `found` lists the broken promises. The seed fixes the faults, their targets and each caller's choices, but not
 * the timing.
 *
 * A Trial has a `name`, its `faults` by name and a `history`; the steps `start`, `suffer` and `finish`; and
 * `evidence`, which gives texts by file name. Its class has `create`, `violations` and `summary`.
 */
export async function runFaults(scope, Trial, { seed, rounds = 1, log = () => {}, ...options }) {
  const random = new Random(seed, "faults");
  const trial = await Trial.create(scope, { seed, random, log, ...options });
  const { history } = trial;
  const evidenceDir = join(cacheDir, `fault-${trial.name}-${seed}`);
  rmSync(evidenceDir, { recursive: true, force: true });

  let step = "the start";
  try {
    await trial.start();
    for (let round = 0; round < rounds; round++) {
      for (step of random.shuffled(Object.keys(trial.faults))) await trial.suffer(step);
    }
    step = "read everything back";
    log(step);
    await trial.finish();
  } catch (error) {
    await saveEvidence(evidenceDir, trial, []);
    throw new Error(`at "${step}"; ${error.message}; see ${evidenceDir}`, { cause: error });
  }
  const found = Trial.violations(history);
  if (found.length > 0) await saveEvidence(evidenceDir, trial, found);
  return { history, found, evidenceDir };
}

async function saveEvidence(dir, trial, violations) {
  const history = JSON.stringify({ violations, ...trial.history });
  mkdirSync(dir, { recursive: true });
  for (const [name, text] of Object.entries({ "history.json": history, ...(await trial.evidence()) })) {
    writeFileSync(join(dir, name), text);
  }
}
