import type { ImportMarkersRequest, Marker } from "@postroom/contracts/plain-chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, isRefusal, Refusal } from "@postroom/shared/refusal";
import { checkName } from "../rules/checks.js";
import { destroy } from "../rules/erasure.js";
import { type RoomChange, scopedKey } from "../rules/room.js";
import { emptyRoom } from "../rules/room-state.js";
import { HIDDEN_MARK, hiddenName } from "../storage/hidden-name.js";
import type { ChatStorage, StagedRoom } from "../storage/storage.js";
import { FIRST_SEQ_MAX } from "./assembly.js";
import { namePages } from "./export-markers.js";
import { SeqSet } from "./seq-set.js";

/** So many markers are stored at a time, which lets them share flushes. */
const MARKERS_AT_ONCE = 32;
const KEYS_PER_STEP = 4096;

/** Stores markers under their hidden names, each whole or not at all. */
export async function importMarkers(
  storage: ChatStorage,
  frames: AsyncIterable<ImportMarkersRequest>,
  pace: Pick<Call, "turn">,
): Promise<void> {
  // A hash cannot be looked up among names, so the names are hashed.
  const named = new Set<string>();
  for await (const names of namePages(storage, "", pace))
    for (const name of names) named.add(hiddenName(name));
  let batch: MarkerImport[] = [];
  let hasWritten = false;
  const storeBatch = async (): Promise<void> => {
    hasWritten = true;
    const outcomes = await Promise.allSettled(batch.map((one) => one.store()));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    batch = [];
  };
  try {
    for await (const { marker } of frames) {
      await pace.turn("bulk");
      if (!marker || !/^[0-9a-f]{64}$/.test(marker.nameHash))
        throw invalidField("name_hash", "must be 64 digits of lower-case hex");
      const name = HIDDEN_MARK + marker.nameHash;
      if (named.has(name)) continue;
      if (batch.at(-1)?.name !== name) {
        if (batch.length === MARKERS_AT_ONCE) await storeBatch();
        batch.push(new MarkerImport(storage, name, marker));
      }
      await batch.at(-1)?.add(marker);
    }
    await storeBatch();
  } catch (error) {
    await Promise.all(batch.map((one) => one.discard()));
    if (!hasWritten || !isRefusal(error, "STORE_UNAVAILABLE")) throw error;
    throw new Refusal("OUTCOME_UNKNOWN", `some of the markers may be stored: ${error.detail}`);
  }
}

class MarkerImport {
  readonly name: string;
  readonly #storage: ChatStorage;
  readonly #change: RoomChange;
  readonly #seqs = new SeqSet();
  /** The seq of each stand-in that is not staged yet. */
  readonly #keys = new Map<string, number>();
  #staged: StagedRoom | undefined;

  constructor(storage: ChatStorage, name: string, marker: Marker) {
    this.name = name;
    this.#storage = storage;
    const room = {
      ...emptyRoom(whole("latest_ms", marker.latestMs)),
      headSeq: whole("head_seq", marker.headSeq, FIRST_SEQ_MAX - 1),
      keySalt: whole("key_salt", marker.keySalt),
      openKey: whole("open_key", marker.openKey, Number.MAX_SAFE_INTEGER),
      keyDigests: marker.keyDigests,
    };
    const change = destroy(name, room, [], whole("destroyed_ms", marker.destroyedMs));
    this.#change = { ...change, state: { ...change.state, scrubbed: change.state.erasures } };
  }

  async add({ keys }: Marker): Promise<void> {
    for (const key of keys) {
      const seq = whole("seq", key.seq, this.#change.state.headSeq);
      if (this.#seqs.has(seq)) continue;
      this.#seqs.add(seq);
      this.#keys.set(scopedKey({ key: checkName("hash", key.hash), sender: "" }), seq);
    }
    if (this.#keys.size >= KEYS_PER_STEP) await this.#stage();
  }

  /** A conflict says that the store has this marker by now. */
  async store(): Promise<void> {
    if (!(await this.#storage.room(this.name))) {
      const outcome = await (await this.#stage()).publish();
      if (outcome instanceof Refusal) throw outcome;
    }
    await this.discard();
  }

  async discard(): Promise<void> {
    await this.#staged?.discard();
    this.#staged = undefined;
  }

  async #stage(): Promise<StagedRoom> {
    this.#staged ??= this.#storage.stage(this.name);
    await this.#staged.add({ ...this.#change, details: { trimmedKeys: [...this.#keys] } });
    this.#keys.clear();
    return this.#staged;
  }
}

function whole(field: string, value: number, max = 10 ** 15 - 1): number {
  if (value < 0 || value > max) throw invalidField(field, `must be from 0 to ${max}`);
  return value;
}
