import { basename } from "node:path";
import { natsServerBin } from "../../support/nats-binary.js";
import { BoardWorkload } from "./board/workload.js";
import { criticalErrors, settledCopies } from "./brokers.js";
import { ChatWorkload } from "./chat/workload.js";
import { violations } from "./checker.js";
import { ErasureWorkload } from "./erasure/workload.js";
import { clearEvidence, saveEvidence } from "./evidence.js";
import { FAULTS } from "./faults.js";
import { Random } from "./random.js";
import { recovered, startWorld } from "./world.js";

/**
 * Runs both services' workloads, with every fault once in each round, and gives {history, found, evidenceDir},
 * where `found` lists the broken promises. The seed fixes the faults, their targets and each caller's choices,
 * but not the timing.
 */
export async function runFaults(scope, options) {
  const { seed, rounds, bin = natsServerBin(), compareCopies = false, log = () => {} } = options;
  const evidenceDir = clearEvidence(`${basename(bin)}-${seed}`);
  const world = await startWorld(scope, bin, new Random(seed, "faults"));
  const [chat, board] = [new ChatWorkload(scope, seed, world), new BoardWorkload(scope, seed, world)];
  const erasure = new ErasureWorkload(scope, seed, world);
  const history = {
    faults: [],
    chat: chat.history,
    erasure: erasure.history,
    board: board.history,
    copies: {},
    criticalErrors: [],
  };
  const run = { world, chat, erasure, board, history, log };
  let stall;
  try {
    await recovered(world);
    await Promise.all([chat.start(), erasure.start(), board.start()]);
    await runHealthy(run);
    for (let round = 0; round < rounds; round++) {
      for (const name of world.random.shuffled(Object.keys(FAULTS))) await runFault(run, name);
    }
    log("read everything back");
    await Promise.all([chat.finish(), erasure.finish(), board.finish()]);
    if (compareCopies) {
      await Promise.all([...world.chats, ...world.boards].map(({ child }) => child.kill()));
      history.copies = await settledCopies(world.cluster);
    }
  } catch (error) {
    stall = error;
  }
  history.criticalErrors = criticalErrors(world.cluster);
  const found = stall ? [] : violations(history);
  if (stall || found.length > 0) await saveEvidence(evidenceDir, { violations: found, ...history }, world);
  if (!stall) return { history, found, evidenceDir };
  const facts = [`after "${history.faults.at(-1)?.name ?? "the start"}"`, stall.message];
  throw new Error([...facts, ...history.criticalErrors.slice(0, 1), `see ${evidenceDir}`].join("; "), {
    cause: stall,
  });
}

async function runFault(run, name) {
  const { world, chat, board, history, log } = run;
  const { strike, cure, sparesBrokers } = await FAULTS[name](world);
  if (!sparesBrokers) await board.endHealthySpell();
  await chat.sendLargeBodies();
  log(name);
  history.faults.push({ name, chatTick: chat.history.tick() });
  await strike();
  await Promise.all([chat.progress(), board.progress()]);
  log("cure it");
  await cure();
  await runHealthy(run);
}

/** Waits until all is well again, and lets the callers get on for a while. */
async function runHealthy({ world, chat, erasure, board, log }) {
  await recovered(world);
  log("all is healthy");
  await Promise.all([
    chat.progress(),
    erasure.progress(),
    board.beginHealthySpell().then(() => board.progress()),
  ]);
}
