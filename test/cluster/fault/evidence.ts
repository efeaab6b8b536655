import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir } from "../../support/scope.js";
import { reportOf, STREAMS_PAGE } from "./brokers.js";

const PAGES = { jsz: STREAMS_PAGE, healthz: "healthz", raftz: "raftz?acc=$G", "raftz-meta": "raftz" };

/** Empties the folder for a run's evidence, and gives its path. */
export function clearEvidence(runName) {
  const dir = join(cacheDir, `fault-${runName}`);
  rmSync(dir, { recursive: true, force: true });
  return dir;
}

/** Saves the history, what each process has logged, and what each broker says of itself now. */
export async function saveEvidence(dir, history, { cluster, chats, boards }) {
  mkdirSync(dir, { recursive: true });
  const save = (name, text) => writeFileSync(join(dir, name), text);
  save("history.json", JSON.stringify(history));
  for (const replicas of [chats, boards]) {
    for (const [index, { name, child }] of replicas.entries()) {
      save(`${name}-${index}.log`, child.stdout + child.stderr);
    }
  }
  const saveReports = async (server, index) => {
    save(`n${index}.log`, server.log);
    for (const [name, page] of Object.entries(PAGES)) {
      save(`n${index}-${name}.json`, JSON.stringify(await reportOf(server, page).catch(String), null, 2));
    }
  };
  await Promise.all(cluster.servers.map(saveReports));
}
