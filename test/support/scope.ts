import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const repoRoot = fileURLToPath(new URL("../..", import.meta.url));
export const cacheDir = join(repoRoot, ".cache");

/** Owns the processes, sockets and folders of one test or run, and undoes them in reverse order. */
export class Scope {
  #undo = [];

  defer(step) {
    this.#undo.push(step);
  }

  tempDir() {
    const dir = mkdtempSync(join(tmpdir(), "postroom-"));
    this.defer(() => rmSync(dir, { recursive: true, force: true }));
    return dir;
  }

  async close() {
    while (this.#undo.length > 0) await this.#undo.pop()();
  }
}

const [LANES, LANE_PORTS] = [20, 1000];
const laneStart = 11_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % LANES) * LANE_PORTS;
let turn = randomInt(LANE_PORTS);

/**
 * A free loopback port. It lies below the range that the kernel gives to outgoing connections, so it is
 * still free when a killed server comes back to it. A port that is given out but not yet bound looks free,
 * so each test worker has a lane of ports to itself, and gives them out in turn.
 */
export async function freePort() {
  for (let attempt = 0; attempt < LANE_PORTS; attempt++) {
    const port = laneStart + (turn++ % LANE_PORTS);
    const probe = createServer();
    const free = await new Promise((resolve) => {
      probe.once("error", () => resolve(false));
      probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
    });
    if (free) return port;
  }
  throw new Error("no free port was found");
}
