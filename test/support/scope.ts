import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const repoRoot = fileURLToPath(new URL("../..", import.meta.url));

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

/**
 * A free loopback port. It lies below the range that the kernel gives to outgoing connections, so it is
 * still free when a killed server comes back to it.
 */
export async function freePort() {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = 10_000 + Math.floor(Math.random() * 20_000);
    const probe = createServer();
    const free = await new Promise((resolve) => {
      probe.once("error", () => resolve(false));
      probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
    });
    if (free) return port;
  }
  throw new Error("no free port was found");
}
