import { setImmediate as nextTurn } from "node:timers/promises";
import { isRefusal } from "@postroom/shared/refusal";
import type { Logger } from "pino";
import { intactMessages } from "../../read/intact-messages.js";
import type { Cursor } from "../../rules/room.js";
import type { Database } from "./database.js";
import type { OpenRooms } from "./open-rooms.js";
import type { Tables } from "./tables.js";
import type { TraceIndex } from "./trace-index.js";

/** The key of the `IndexedThrough`, in JSON. Its value is empty once the upgrade has finished. */
const PROGRESS = "W";
const ROOMS_PER_LISTING = 1024;
const ITEMS_PER_READ = 2048;
const READ_BYTES = 1024 * 1024;
/** The traces and the progress are stored after this many rooms, cursors and messages. */
const ITEMS_PER_SAVE = 250_000;

export interface IndexingParts {
  readonly database: Database;
  readonly tables: Tables;
  readonly rooms: OpenRooms;
  readonly traces: TraceIndex;
  readonly log: Logger;
}

/** All is stored through this message of this room. */
interface IndexedThrough {
  readonly room: string;
  readonly seq: number;
}

/** Reads the rooms of formats 1 and 2 through once, for their traces. The replay has noted those in the journal. */
export async function indexTraces(parts: IndexingParts): Promise<void> {
  const { database, traces, log } = parts;
  const stored = database.reads.get(Buffer.from(PROGRESS))?.toString();
  if (stored === "") return;
  const counts = { rooms: 0, messages: 0 };
  const save = async (progress: string): Promise<void> => {
    await traces.save();
    await database.write((batch) => batch.put(PROGRESS, Buffer.from(progress)));
  };
  let [unsaved, lastRoom] = [0, ""];
  for await (const { room, seq, items, messages } of walk(parts, stored ? JSON.parse(stored) : undefined)) {
    if (counts.rooms === 0) log.info({ resumed: stored !== undefined }, "began to index the rooms by member");
    if (room !== lastRoom) counts.rooms++;
    lastRoom = room;
    counts.messages += messages;
    unsaved += items;
    if (unsaved < ITEMS_PER_SAVE && !traces.isCrowded) continue;
    await save(JSON.stringify({ room, seq }));
    log.info(counts, "indexing the rooms by member");
    unsaved = 0;
  }
  await save("");
  if (counts.rooms > 0) log.info(counts, "indexed the rooms by member");
}

type Step = IndexedThrough & { readonly items: number; readonly messages: number };

async function* walk(parts: IndexingParts, resumed: IndexedThrough | undefined): AsyncGenerator<Step, void> {
  if (resumed) yield* walkRoom(parts, resumed);
  for (let after: string | undefined = resumed?.room ?? ""; after !== undefined; await nextTurn()) {
    const names: string[] = parts.tables.rooms.roomNames("", after, ROOMS_PER_LISTING);
    for (const room of names) yield* walkRoom(parts, { room, seq: 0 });
    after = names[ROOMS_PER_LISTING - 1];
  }
}

async function* walkRoom(
  { rooms, traces }: IndexingParts,
  { room: name, seq }: IndexedThrough,
): AsyncGenerator<Step, void> {
  const noteDamage = (error: unknown): undefined => {
    if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    traces.recent.addDamage(name);
    return undefined;
  };
  // Nothing writes to a room before the upgrade has ended, so one view serves throughout.
  const room = await (async () => rooms.peek(name))().catch(noteDamage);
  if (!room) return;
  for (let after: string | undefined = ""; seq === 0 && after !== undefined; ) {
    const cursors: Cursor[] = (await room.cursorsAfter(after, ITEMS_PER_READ).catch(noteDamage)) ?? [];
    traces.recent.addChange({ room: name, messages: [], cursors });
    after = cursors[ITEMS_PER_READ - 1]?.member;
    yield { room: name, seq, items: 1 + cursors.length, messages: 0 };
  }
  const { firstSeq, headSeq } = room.state;
  for (let next = Math.max(seq + 1, firstSeq); next <= headSeq; ) {
    const [from, last] = [next, Math.min(headSeq, next + ITEMS_PER_READ - 1)];
    const read = intactMessages((to) => room.messages(from, to, READ_BYTES), from, last);
    // Damage that names no message is passed one seq at a time too.
    const { messages, damage } = await read.catch(
      (error) => noteDamage(error) ?? { messages: [], damage: error },
    );
    traces.recent.addChange({ room: name, messages, cursors: [] });
    next += messages.length;
    if (damage) traces.recent.addDamage(name, next++);
    yield { room: name, seq: next - 1, items: messages.length, messages: messages.length };
  }
}
