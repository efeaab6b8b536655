import type { ImportRoomRequest } from "@postroom/contracts/plain-chat";
import type { Call } from "@postroom/server/rpc/handlers";
import type { Upload } from "@postroom/server/rpc/upload";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { CURSOR_BYTES, cursorBytes, fitting, mentionBytes, sumOf } from "../read/weights.js";
import { inboxFull } from "../rules/checks.js";
import { type RoomChange, roomExists } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { ChatStorage, Outcome, StagedRoom } from "../storage/storage.js";
import type { Departures } from "../write/departures.js";
import type { Devices } from "../write/devices.js";
import { importLimits } from "./import-limits.js";
import { ImportReader, importBytes } from "./import-reader.js";

/**
 * A room within both bounds is stored as one ordinary commit, which shares its flush with others. A larger one is
 * staged, which takes at least two flushes.
 */
const SMALL_BYTES_MAX = 128 * 1024;
const SMALL_ITEMS_MAX = 512;

interface Tools {
  readonly conf: ChatConf;
  readonly storage: ChatStorage;
  readonly devices: Devices;
  readonly departures: Departures;
}

/** Creates a room from plane text. It shows only once the whole file is found sound, and is staged until then. */
export async function importRoom(
  tools: Tools,
  { name, first, chunks }: Upload<ImportRoomRequest>,
  call: Pick<Call, "turn" | "grant" | "hold">,
): Promise<RoomState> {
  const { storage, devices, departures } = tools;
  const limits = importLimits(tools.conf, first ?? {});
  await call.hold(importBytes(limits));
  const marker = (await storage.room(name))?.state;
  if (marker && !marker.destroyed) throw nameTaken(name, marker);
  const reader = new ImportReader(() => storage.stage(name), limits);
  let hasWritten = false;
  try {
    let last = await reader.read(chunks, call);
    const imported = { importedMs: Date.now(), importedSeq: last.state.headSeq, restored: !!first?.restore };
    const state = { ...last.state, ...imported };
    const mayRevive = !state.restored || !!first?.bringBack;
    if (!mayRevive) refuseIfDestroyed(name, state, marker);
    if (reader.reactions.needsStagedRoom) {
      await reader.staged.add({ ...last, cursors: [], joinedOrLeft: [] });
      await reader.reactions.check(reader.staged.room, call);
      last = withoutRows(last);
    }
    const left = last.cursors.filter(({ left }) => left).map(({ member }) => member);
    hasWritten = left.length > 0 || last.cursors.some((cursor) => cursor.devices);
    const scope = { prefixes: call.grant.prefixes, room: name };
    const cursors = await devices.admitImported(last.cursors, scope, limits.member_devices_max);
    await departures.expect(name, marker ?? state, left);
    return await store(tools, reader.staged, { ...last, state, cursors }, marker, mayRevive);
  } catch (error) {
    if (!hasWritten || !isRefusal(error, "STORE_UNAVAILABLE")) throw error;
    const problem = `the room is not made, but its members' devices or departures may be: ${error.detail}`;
    throw new Refusal("OUTCOME_UNKNOWN", problem, { room: name });
  } finally {
    await reader.staged.discard();
  }
}

async function store(
  { storage, conf }: Tools,
  staged: StagedRoom,
  last: RoomChange,
  marker: RoomState | undefined,
  mayRevive: boolean,
): Promise<RoomState> {
  const { restored } = last.state;
  if (!marker && staged.room.state.version === 0 && isSmall(last)) {
    const state = { ...last.state, membershipChanges: Math.min(1, last.joinedOrLeft.length) };
    const [outcome = "conflict"] = await storage.commit([{ ...last, state }]);
    // Only `publish` can pass a full inbox, or follow a room that was made and destroyed meanwhile.
    const isForPublish = restored && typeof outcome === "object" && "fullInboxes" in outcome;
    if (!isForPublish && isStored(outcome, conf)) return state;
  }
  for (const step of inSteps(last, conf.commit_bytes_max)) await staged.add(step);
  // Another restore may have made this very room meanwhile, and a destroy of that must stand.
  if (!mayRevive) refuseIfDestroyed(last.room, last.state, (await storage.room(last.room))?.state);
  if (!isStored(await staged.publish({ pastInboxLimit: restored }), conf)) throw roomExists(last.room);
  return staged.room.state;
}

/** The members' metadata may be far more than one commit should hold. */
function* inSteps(last: RoomChange, bytesMax: number): Generator<RoomChange> {
  let [step, at] = [last, 0];
  do {
    const cursors = fitting(last.cursors.slice(at, at + bytesMax / CURSOR_BYTES + 1), cursorBytes, bytesMax);
    yield {
      ...step,
      cursors,
      joinedOrLeft: cursors.filter(({ joined }) => joined).map(({ member }) => member),
    };
    step = withoutRows(last);
    at += cursors.length;
  } while (at < last.cursors.length);
}

/** What is left of the last step once all but its cursors is staged. */
function withoutRows(last: RoomChange): RoomChange {
  return { ...last, messages: [], tombstones: [], details: undefined };
}

/** A destroy from before the imported room was made is of an earlier room of the name. */
function refuseIfDestroyed(room: string, imported: RoomState, found: RoomState | undefined): void {
  if (!found?.destroyed || found.destroyedMs < imported.createdMs) return;
  const problem = `the room ${quote(room)} was destroyed since the backup; only bring_back restores it`;
  throw new Refusal("ROOM_NOT_FOUND", problem, { room, destroyed_ms: found.destroyedMs });
}

/** It says when an earlier room of the name was destroyed, by which a restore knows that one for gone. */
function nameTaken(name: string, { destroyedMs }: RoomState): Refusal {
  const { reason, detail, metadata } = roomExists(name);
  return new Refusal(reason, detail, { ...metadata, ...(destroyedMs > 0 && { destroyed_ms: destroyedMs }) });
}

/** False after a conflict. Any other loss is thrown. */
function isStored(outcome: Outcome, conf: ChatConf): boolean {
  if (typeof outcome === "string") return outcome === "stored";
  throw outcome instanceof Refusal ? outcome : inboxFull(outcome.fullInboxes[0] ?? "", conf);
}

function isSmall({ state, messages, cursors, tombstones, details }: RoomChange): boolean {
  if (details?.trimmedKeys) return false;
  const bytes =
    sumOf(messages, (message) => message.body.length + mentionBytes(message)) +
    sumOf(cursors, ({ metadata = "" }) => metadata.length) +
    state.metadataBytes;
  return bytes <= SMALL_BYTES_MAX && messages.length + cursors.length + tombstones.length <= SMALL_ITEMS_MAX;
}
