import type { BrokerConf } from "@postroom/broker/conf";
import { streamInfo } from "@postroom/broker/jetstream/streams";
import { Link } from "@postroom/broker/link/link";
import type { Refusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import { checkFormat } from "@postroom/store/format";
import { unlessDamaged } from "../../storage/damage.js";
import { JsonMap } from "../../storage/embedded/layout/json-map.js";
import { CHAT_FORMAT } from "../../storage/format.js";
import { JOBS_ROOM } from "../../storage/format-2.js";
import type { RoomView } from "../../storage/room-view.js";
import type { Source, SourceRecord, SourceRoom } from "../source.js";
import { deviceLists, GROUP_STREAM, groups, unfinishedErasures } from "./records.js";
import { viewOf } from "./room.js";
import { Shard } from "./shard.js";

const LAST_FORMAT = { ...CHAT_FORMAT, version: 2 };
/** Format 2 listed the rooms' shards in a room of this name. One of its entries counts the shards. */
const DIRECTORY = "\0directory";
const SHARD_COUNT = "\n";
const WATCH_MS_MAX = 10_000;

type DirectoryEntry = readonly [key: string, value: number];

/** A store of postroom-chat/1 or /2 on JetStream. It only asks for messages and for the streams' states. */
export class JetStreamSource implements Source {
  readonly watchMs: number;
  readonly #link: Link;
  readonly #shards: readonly Shard[];

  /** Undefined if the brokers hold no such store. */
  static async open(conf: BrokerConf): Promise<JetStreamSource | undefined> {
    const link = new Link(conf, "postroom chat migrate", {
      objection: () => undefined,
      canDoWithoutJetStream: false,
    });
    let shards: Shard[] = [];
    await link.start({ probe: async () => {}, report: () => {}, fail: () => link.close() });
    try {
      if (link.outage) throw new StartupError(link.outage);
      shards = await findShards(link);
      return shards.length > 0 ? new JetStreamSource(link, shards) : undefined;
    } finally {
      if (shards.length === 0) link.close();
    }
  }

  private constructor(link: Link, shards: readonly Shard[]) {
    // Even an idle replica writes to the log at each probe.
    this.watchMs = Math.min(2 * link.conf.nats_probe_ms, WATCH_MS_MAX);
    this.#link = link;
    this.#shards = shards;
  }

  async fingerprint(): Promise<string | undefined> {
    if (await this.#isEmpty()) return undefined;
    const streams = [...this.#shards.map(({ logStream }) => logStream), GROUP_STREAM];
    const lastSeqs: number[] = [];
    for (const name of streams) lastSeqs.push((await streamInfo(this.#link, name))?.state.last_seq ?? 0);
    return lastSeqs.join();
  }

  async *rooms(): AsyncGenerator<SourceRoom, void> {
    for (const shard of this.#shards) {
      for (const name of await shard.names("room"))
        if (name !== DIRECTORY && name !== JOBS_ROOM) yield { name, open: () => openRoom(shard, name) };
    }
  }

  async *records(): AsyncGenerator<Array<SourceRecord | Refusal>, void> {
    yield* deviceLists(this.#shards[0] as Shard);
    for (const shard of this.#shards) yield await unfinishedErasures(shard);
    if (await hasStream(this.#link, GROUP_STREAM)) yield* groups(this.#link);
  }

  async close(): Promise<void> {
    this.#link.close();
  }

  async #isEmpty(): Promise<boolean> {
    if (!(await this.rooms().next()).done) return false;
    for await (const page of this.records()) if (page.length > 0) return false;
    return true;
  }
}

async function openRoom(shard: Shard, name: string): Promise<RoomView | undefined> {
  const parts = await shard.partsOf(name);
  // A sweep fenced off an abandoned import with a marker that follows no room, in whichever shard that was.
  const isFence = parts?.last.state.destroyed && parts.last.state.incarnation === 0;
  return parts && !isFence ? viewOf(parts) : undefined;
}

/** Goes by the streams, since the conf's row `shards` may be lower than the store's count. */
async function findShards(link: Link): Promise<Shard[]> {
  const shards: Shard[] = [];
  let next = new Shard(link, 0);
  while (await hasStream(link, next.logStream)) {
    if (!(await hasStream(link, next.pageStream))) throw gone(next.pageStream);
    next = new Shard(link, shards.push(next));
  }
  const counted = shards[0] && (await shardCount(shards[0]).catch(unlessDamaged));
  if (shards.length < (counted ?? 0)) throw gone(next.logStream);
  return shards;
}

async function shardCount(first: Shard): Promise<number | undefined> {
  const parts = await first.partsOf(DIRECTORY);
  if (!parts) return undefined;
  const entries = new JsonMap<DirectoryEntry>(DIRECTORY, parts.table, "p");
  for (const { details } of [...parts.earlier, parts.last]) {
    const { placements = [] } = (details ?? {}) as { placements?: DirectoryEntry[] };
    for (const entry of placements) entries.set(entry[0], entry);
  }
  return (await entries.get(SHARD_COUNT))?.[1];
}

async function hasStream(link: Link, name: string): Promise<boolean> {
  const info = await streamInfo(link, name);
  if (info) checkFormat(LAST_FORMAT, info.config.description ?? "", `the stream ${name}`);
  return info !== undefined;
}

function gone(stream: string): StartupError {
  return new StartupError(`the stream ${stream} is gone, and the store is not whole without it`);
}
