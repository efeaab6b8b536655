import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir } from "../../support/scope.js";
import { reportOf } from "./copies.js";

/** Saves the history and any `files`, a text for each name, in a folder under .cache/, which it gives. */
export function saveEvidence(seed, history, files = {}) {
  const dir = join(cacheDir, `fault-${seed}`);
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, "history.json"), JSON.stringify(history));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

/** What each process has logged since its last start, and what each broker says of its streams now. */
export async function testimony({ cluster, replicas }) {
  const files = {};
  for (const [index, { child }] of replicas.entries()) {
    files[`replica-${index}.log`] = child.stdout + child.stderr;
  }
  for (const [index, server] of cluster.servers.entries()) {
    files[`n${index}.log`] = server.child.stderr;
    files[`n${index}.json`] = JSON.stringify(await reportOf(server).catch(String), null, 2);
  }
  return files;
}
