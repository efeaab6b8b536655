import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { cacheDir, repoRoot } from "./scope.js";

/*
 * Which test files use the default broker is observed, so that no list has to be kept. Each file leaves a note
 * when it starts, and asking for the broker removes it. A file that has never run has no note, so is not left out.
 */
const NOTES = join(cacheDir, "uses-no-broker");

/** The note's path goes in the environment, so that the test's own child processes can remove it too. */
export function noteNoBrokerYet(testFile) {
  mkdirSync(NOTES, { recursive: true });
  process.env.NO_BROKER_NOTE = join(NOTES, encodeURIComponent(relative(repoRoot, testFile)));
  writeFileSync(process.env.NO_BROKER_NOTE, "");
}

export function noteBrokerUse() {
  if (process.env.NO_BROKER_NOTE) rmSync(process.env.NO_BROKER_NOTE, { force: true });
}

/** The test files that never asked for the default broker when they last ran. */
export function filesWithNoBroker() {
  return existsSync(NOTES) ? readdirSync(NOTES).map(decodeURIComponent) : [];
}

/** The board's stores to test on. A run on the oldest broker repeats only the one that has a broker. */
export function storesToTest(...stores) {
  return process.env.BROKER === "oldest" ? ["jetstream"] : stores;
}
