import type { EditList } from "../../../rules/room.js";
import type { Job } from "../../compactor.js";
import { unlessDamaged } from "../../damage.js";
import { versionOfErasedMentions } from "./erased-mentions.js";
import { countsKey, type Item, KIND, type LinkCounts, untrimmed } from "./link-entries.js";
import type { RoomEditor } from "./room-editor.js";
import { bitmapKey } from "./seq-bitmap.js";
import { type Entry, LETTER, type NewEntry, seal, sortable, unseal } from "./table.js";

const ENTRIES_PER_STEP = 256;
/** Sorts after all that follows a letter in a key. */
const END = "~";

/**
 * Takes the trimmed messages out of the edit lists and the link index. The erased ones left that at the checkpoint after their erasure.
 * The rows must have been scrubbed of all that was erased up to `version`.
 */
export async function scrubLinks(editor: RoomEditor, job: Job, version: number): Promise<void> {
  const { name, state } = (await editor.read()).room;
  const { firstSeq } = state;
  const sweep = (from: string, to: string, scrub: (entry: Entry) => NewEntry | undefined): Promise<void> =>
    sweepRange(editor, job, from, to, scrub);
  await sweep(LETTER.erasedMentions, LETTER.erasedMentions + END, (entry) =>
    versionOfErasedMentions(entry.key) <= version ? removal(entry) : undefined,
  );
  await sweep(LETTER.linked, bitmapKey(LETTER.linked, firstSeq), removal);
  await sweep(LETTER.editLists, LETTER.editLists + sortable(firstSeq), (entry) =>
    parsed<EditList>(name, entry)?.edits.some((seq) => seq >= firstSeq) ? undefined : removal(entry),
  );
  await sweep(LETTER.linkCounts, LETTER.linkCounts + END, (entry) => scrubCounts(name, entry, firstSeq));
  await sweep(LETTER.linkLists, LETTER.linkLists + END, (entry) => scrubList(name, entry, firstSeq));
}

function scrubCounts(room: string, entry: Entry, firstSeq: number): NewEntry | undefined {
  if (entry.key < LETTER.linkCounts + countsKey(firstSeq)) return removal(entry);
  const counts = parsed<LinkCounts[]>(room, entry);
  return counts
    ? keeping(
        entry,
        counts,
        counts.filter(([seq]) => seq >= firstSeq),
      )
    : blanked(entry);
}

function scrubList(room: string, entry: Entry, firstSeq: number): NewEntry | undefined {
  const key = entry.key.slice(1);
  const items = parsed<Item[]>(room, entry);
  if (items) return keeping(entry, items, untrimmed(key, items, firstSeq));
  // There is no telling whether the name in a damaged entry's key is erased.
  return key.startsWith(KIND.own) || key.startsWith(KIND.mentions) ? removal(entry) : undefined;
}

function keeping<Value>(entry: Entry, all: readonly Value[], kept: readonly Value[]): NewEntry | undefined {
  if (kept.length === all.length) return undefined;
  return kept.length === 0
    ? removal(entry)
    : { key: entry.key, value: seal(entry.key, JSON.stringify(kept)) };
}

/** Stores what `scrub` makes of each entry with `from <= key < to`, unless that is undefined. */
async function sweepRange(
  editor: RoomEditor,
  job: Job,
  from: string,
  to: string,
  scrub: (entry: Entry) => NewEntry | undefined,
): Promise<void> {
  for (let start = from; start !== to; ) {
    const seen = await (await editor.read()).table.scan(start, to, ENTRIES_PER_STEP);
    const end = seen.length < ENTRIES_PER_STEP ? to : `${seen.at(-1)?.key}\0`;
    if (seen.some(scrub)) {
      // A checkpoint may come between, so only what is read within the edit may be written back.
      await editor.edit(async ({ table }) => ({
        entries: (await table.scan(start, end, Infinity)).flatMap((entry) => scrub(entry) ?? []),
      }));
    }
    if (seen.length > 0) await job.turn();
    start = end;
  }
}

function removal({ key }: Entry): NewEntry {
  return { key, removed: true };
}

/** Damaged counts stay unreadable, but lose their bytes, which may be those of an erased reaction. */
function blanked({ key, value }: Entry): NewEntry | undefined {
  return value.length > 0 ? { key, value: Buffer.alloc(0) } : undefined;
}

/** Undefined if the entry is damaged. */
function parsed<Value>(room: string, entry: Entry): Value | undefined {
  try {
    return JSON.parse(unseal(room, entry).toString());
  } catch (error) {
    return unlessDamaged(error);
  }
}
