import type pg from "pg";
import type { ChatConf } from "../conf.js";
import type { Connections } from "../storage/postgres/connection.js";
import { findPrimary } from "../storage/postgres/primary.js";
import type { PostgresUrl } from "../storage/postgres/url.js";

const SESSION_CHECKS = 8;

/**
 * A connection to the primary whose `watcher` listens on a channel. It is undefined if the address is that of a
 * transaction pooler, where LISTEN would stay behind on a connection that others share.
 */
export async function listenOn(
  channel: string,
  conf: ChatConf,
  url: PostgresUrl,
  closing: AbortSignal,
  hear: (payload: string) => void,
): Promise<Connections | undefined> {
  const line = await findPrimary(conf, url, closing);
  const close = (): void => line.close();
  closing.addEventListener("abort", close);
  try {
    closing.throwIfAborted();
    if (!(await hasOwnSession(line))) return void close();
    line.watcher.on("notification", ({ payload = "" }) => hear(payload));
    await line.watcher.query("SET synchronous_commit = off; SET application_name = 'postroom signals'");
    await line.watcher.query(`LISTEN ${channel}`);
    return line;
  } catch (error) {
    close();
    throw error;
  } finally {
    closing.removeEventListener("abort", close);
  }
}

/**
 * A proxy gives out a process id of its own. Behind one that pools transactions, a client also moves between the
 * server's processes, or shares one with a second client.
 */
async function hasOwnSession({ watcher, pool }: Connections): Promise<boolean> {
  const own = await processOf(watcher);
  if ("processID" in watcher && watcher.processID === own) return true;
  const second = await pool.connect();
  try {
    const other = await processOf(second);
    for (let check = 0; check < SESSION_CHECKS; check++) {
      for (const client of [second, watcher, watcher, second])
        if (own === other || (await processOf(client)) !== (client === watcher ? own : other)) return false;
    }
    return true;
  } finally {
    second.release(true);
  }
}

async function processOf(client: pg.ClientBase): Promise<number> {
  return (await client.query("SELECT pg_backend_pid() AS pid")).rows[0].pid;
}
