import type { Marker } from "@postroom/contracts/plain-chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { unlessDamaged } from "../storage/damage.js";
import { orElse } from "../storage/eventual.js";
import { HIDDEN_MARK, hiddenName, isHiddenName, PAST_HIDDEN } from "../storage/hidden-name.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { SeqSet } from "./seq-set.js";

const NAMES_PER_PAGE = 256;
const KEYS_PER_PART = 1000;

/** Every marker. Those with names go first, so one that a compaction hides meanwhile is not missed. */
export async function* exportMarkers(storage: ChatStorage, pace: Pick<Call, "turn">): AsyncGenerator<Marker> {
  for (const prefix of ["", HIDDEN_MARK]) {
    for await (const names of namePages(storage, prefix, pace)) {
      const [first = ""] = names;
      const live = prefix ? [] : await storage.list({ prefix, after: first, limit: names.length });
      const liveNames = new Set(live.map(({ name }) => name));
      const others = names.filter((name) => !liveNames.has(name));
      for (const room of await Promise.all(others.map((name) => orElse(storage.room(name), unlessDamaged))))
        if (room?.state.destroyed) yield* partsOf(room, pace);
    }
  }
}

/** The names of rooms and markers or, under HIDDEN_MARK, the hidden ones. */
export async function* namePages(
  storage: ChatStorage,
  prefix: string,
  pace: Pick<Call, "turn">,
): AsyncGenerator<string[]> {
  for (let after: string | undefined = prefix ? "" : PAST_HIDDEN; after !== undefined; ) {
    await pace.turn("bulk");
    const page = await storage.list({ prefix, after, limit: NAMES_PER_PAGE, markers: "all" });
    const names: string[] = page.map(({ name }) => name);
    yield names;
    after = names[NAMES_PER_PAGE - 1];
  }
}

async function* partsOf(room: RoomView, pace: Pick<Call, "turn">): AsyncGenerator<Marker> {
  const { name, state } = room;
  const facts = {
    nameHash: (isHiddenName(name) ? name : hiddenName(name)).slice(HIDDEN_MARK.length),
    headSeq: state.headSeq,
    latestMs: state.createdMs,
    destroyedMs: state.destroyedMs,
    keySalt: state.keySalt,
    openKey: state.openKey,
    keyDigests: state.keyDigests,
  };
  const found = new SeqSet();
  const keys: Marker["keys"] = [];
  // A scrub moves each key once, and may move it to where a scan has been.
  for (let scans = state.erasures > state.scrubbed ? 2 : 1; scans > 0; scans--) {
    for await (const page of room.trimmedKeys()) {
      await pace.turn("bulk");
      for (const [standIn, seq] of page) {
        if (seq > state.headSeq || found.has(seq)) continue;
        found.add(seq);
        keys.push({ hash: standIn.slice(0, -1), seq });
      }
      while (keys.length > KEYS_PER_PART) yield { ...facts, keys: keys.splice(0, KEYS_PER_PART) };
    }
  }
  yield { ...facts, keys };
}
