import { cursorBytes, mentionBytes, sumOf } from "../read/weights.js";
import { isErased } from "../rules/erasure.js";
import type { ChatMessage, EditList, RoomChange, TrimmedKey } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { RoomView } from "../storage/room-view.js";
import { pagesOf, type RoomDigest, type RoomPage } from "./room-pages.js";

/** A step ends once it holds this much. */
const STEP_BYTES = 1024 * 1024;
/** About what a message, a tombstone or a key takes beside a body. */
export const ITEM_BYTES = 256;

type Page = RoomPage & { readonly trimmedKeys?: readonly TrimmedKey[] };

export interface CopyStep {
  readonly change: RoomChange;
  readonly bytes: number;
  readonly isLast: boolean;
}

/** The changes that build a room anew. All have the counters in `state` but for the head. `digest` is given what is read. */
export async function* stepsOf(
  room: RoomView,
  state: RoomState,
  digest: RoomDigest,
): AsyncGenerator<CopyStep, void> {
  async function* allPages(): AsyncGenerator<Page, void> {
    for await (const page of pagesOf(room)) {
      digest.add(page);
      yield page;
    }
    for await (const trimmedKeys of room.trimmedKeys()) yield { trimmedKeys };
  }
  let pages: Page[] = [];
  let bytes = 0;
  for await (const page of allPages()) {
    if (bytes >= STEP_BYTES) {
      yield { change: await changeOf(room, state, pages), bytes, isLast: false };
      [pages, bytes] = [[], 0];
    }
    pages.push(page);
    bytes += bytesOf(page);
  }
  yield { change: await changeOf(room, state, pages), bytes, isLast: true };
}

function bytesOf({ messages = [], tombstones = [], cursors = [], trimmedKeys = [], metadata }: Page): number {
  return (
    sumOf(messages, (message) => ITEM_BYTES + message.body.length + mentionBytes(message)) +
    sumOf(cursors, cursorBytes) +
    (tombstones.length + trimmedKeys.length) * ITEM_BYTES +
    (metadata?.length ?? 0)
  );
}

async function changeOf(room: RoomView, state: RoomState, pages: readonly Page[]): Promise<RoomChange> {
  const messages = pages.flatMap((page) => page.messages ?? []);
  const cursors = pages.flatMap((page) => page.cursors ?? []);
  const metadata = pages.find((page) => page.metadata)?.metadata;
  const headSeq = messages.at(-1)?.seq ?? state.headSeq;
  // An import may have left the count at 0, which would say that nobody has joined.
  const membershipChanges = state.membershipChanges || Math.min(1, state.cursorCount);
  return {
    room: room.name,
    state: { ...state, version: 1, headSeq, membershipChanges },
    messages,
    cursors,
    tombstones: pages.flatMap((page) => page.tombstones ?? []),
    joinedOrLeft: cursors.filter(({ joined }) => joined).map(({ member }) => member),
    details: {
      erasedSeqs: messages.filter(isErased).map(({ seq }) => seq),
      editLists: await editListsOf(room, messages, headSeq),
      trimmedKeys: pages.flatMap((page) => page.trimmedKeys ?? []),
      ...(metadata && { metadata: Buffer.from(metadata).toString("base64") }),
    },
  };
}

/** The lists that these messages have joined, as they were when the head was `headSeq`. */
async function editListsOf(
  room: RoomView,
  messages: readonly ChatMessage[],
  headSeq: number,
): Promise<EditList[]> {
  const originals = new Set(messages.map(({ replacesSeq }) => replacesSeq).filter((seq) => seq > 0));
  const lists = await Promise.all([...originals].map((seq) => room.editLists(seq, seq)));
  return lists.flat().map(({ seq, edits }) => ({ seq, edits: edits.filter((edit) => edit <= headSeq) }));
}
