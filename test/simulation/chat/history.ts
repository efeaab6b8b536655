import { inspect } from "node:util";
import { faultOf } from "../../chat/model-log.js";
import { ModelRoom } from "../../chat/model-room.js";
import { CUT_OFF } from "./machine/wire.js";

export const isUnknown = ({ answer }) => answer === CUT_OFF || answer === "OUTCOME_UNKNOWN";
/** What happens to a room that no answer tells of. */
const UNANSWERED = {
  eraseMember: (model, request) => model.eraseMember(request),
  forgetDevice: (model, { member, device }) => model.cursors.get(member)?.marks.delete(device),
  // That may take several trims, and an edit that one of them leaves behind counts as erased and not as trimmed.
  expire(model, { erasedBytes }) {
    model.trim({ throughSeq: model.messages.length });
    Object.assign(model, { erasedBytes, trimmedBytes: model.bodyBytes - erasedBytes });
  },
};
/** What these calls may answer once a destroy has done their work. */
const AFTER_DESTROY = { destroyRoom: {}, eraseMessages: { erasedCount: 0 }, trimRoom: { trimmedCount: 0 } };

/**
 * All that may have become of one room's name. Calls that overlap can take effect in any order, and one that was cut
 * off may not have at all. So this keeps every model that explains what was seen, and fails when none is left.
 */
export class History {
  /** A model that `isDestroyed` stands for a destroyed room, or for none. */
  models = [Object.assign(new ModelRoom(new Map()), { isDestroyed: true, hadDestroy: false })];
  /** The models as they were before the latest calls. */
  before = this.models;

  constructor(room) {
    this.room = room;
  }

  get model() {
    return this.models[0];
  }

  /** Takes in calls that overlapped, each with its `answer`. */
  add(calls) {
    // That refusal says that nothing was written.
    const possible = calls.filter(({ answer }) => answer !== "STORE_UNAVAILABLE");
    const found = this.models.flatMap((model) => outcomesOf(model, possible, calls.length === 1));
    if (found.length === 0)
      this.#fail(
        "the answers",
        calls,
        calls.map((call) => play(copyOf(this.model), call)[1]),
      );
    this.models =
      found.length > 1 ? [...new Map(found.map((one) => [fingerprintOf(one), one])).values()] : found;
  }

  /** Keeps the models of which `expectedOf` gives what was seen. */
  see(what, seen, expectedOf) {
    const fitting = this.models.filter((model) => matches(seen, expectedOf(model)));
    if (fitting.length === 0) this.#fail(what, seen, expectedOf(this.model));
    this.models = fitting;
  }

  #fail(what, seen, expected) {
    const [shown, wanted] = differenceOf(seen, expected).map((value) => inspect(value, { depth: 5 }));
    throw new Error(
      `in ${this.room}, no history explains ${what}:\n${shown}\nOne of ${this.models.length} has:\n${wanted}`,
    );
  }
}

/** The models that some order of the calls leads to. */
function outcomesOf(model, calls, isAlone) {
  const later = calls.flatMap((call, at) => {
    const isAhead = (other) => call.isStreamed && other.isStreamed && !isUnknown(other);
    if (calls.slice(0, at).some(isAhead)) return [];
    return effectsOf(call).flatMap((effect) => {
      const [next, expected] = play(copyOf(model), effect);
      const fits =
        isUnknown(call) || matches(call.answer, isAlone ? expected : ownPartOf(expected, call.request));
      return fits ? outcomesOf(next, calls.toSpliced(at, 1), isAlone) : [];
    });
  });
  return calls.every(isUnknown) ? [model, ...later] : later;
}

/** The first ack of a device is two writes, so one that is cut off may have moved only the member's marks. */
function effectsOf(call) {
  if (!isUnknown(call) || call.rpc !== "ack" || !call.request.device) return [call];
  return [call, { ...call, request: { ...call.request, device: "" } }];
}

/** An answer's room or cursor may show the other calls of its commit too, and a device's racing first acks all advance. */
function ownPartOf(expected, { device }) {
  if (typeof expected === "string") return expected;
  return { ...expected, room: undefined, cursor: undefined, ...(device && { advanced: undefined }) };
}

/** Gives the model after a call, and the answer to it. */
function play(model, { rpc, request, answer, source }) {
  if (rpc === "openRoom" || rpc === "importRoom") {
    if (!model.isDestroyed) return [model, "ROOM_EXISTS"];
    const made = source ? copyOf(source) : new ModelRoom(new Map(), request.members.length > 0, model);
    made.hadDestroy = model.hadDestroy;
    if (source) made.importedSeq = made.messages.length;
    for (const member of request.members ?? []) made.joinRoom({ member });
    return [made, { room: countersOf(made) }];
  }
  if (rpc === "append" && faultOf(request)) return [model, faultOf(request)];
  if (rpc in UNANSWERED) {
    UNANSWERED[rpc](model, request);
    return [model, {}];
  }
  const isOvertaken = model.hadDestroy && typeof answer === "object" && rpc in AFTER_DESTROY;
  if (model.isDestroyed) return [model, isOvertaken ? AFTER_DESTROY[rpc] : "ROOM_NOT_FOUND"];
  if (rpc === "destroyRoom") return [Object.assign(model, { isDestroyed: true, hadDestroy: true }), {}];
  const expected = model[rpc](request);
  if (expected.seq) model.messages[expected.seq - 1].epochMs ??= answer.epochMs;
  return [model, expected.room ? { ...expected, room: countersOf(model) } : expected];
}

/** The time of a message whose answer was lost, and which was then trimmed, is never known. */
export function countersOf(model) {
  return { ...model.counters(), lastMessageMs: undefined };
}

function copyOf(model) {
  return Object.assign(new ModelRoom(), model, {
    messages: model.messages.map((message) => ({ ...message })),
    tombstones: new Map(model.tombstones),
    erased: new Set(model.erased),
    cursors: new Map(
      [...model.cursors].map(([member, one]) => [member, { ...one, marks: new Map(one.marks) }]),
    ),
  });
}

function fingerprintOf({ messages, tombstones, erased, cursors, devices, ...rest }) {
  const sorted = (entries) => [...entries].map((entry) => JSON.stringify(entry)).sort();
  return JSON.stringify([
    rest,
    messages.map(({ request, mentions }) => [request?.id, mentions]),
    sorted(tombstones),
    sorted(erased),
    sorted([...cursors].map(([member, one]) => [member, { ...one, marks: sorted(one.marks) }])),
  ]);
}

/** Whether `seen` has all that `expected` defines. */
export function matches(seen, expected) {
  if (expected === undefined || seen === expected) return true;
  if (typeof expected !== "object" || typeof seen !== "object") return false;
  if (expected instanceof Uint8Array) return Buffer.compare(seen, expected) === 0;
  if (Array.isArray(expected) && seen.length !== expected.length) return false;
  for (const key in expected) if (!matches(seen[key], expected[key])) return false;
  return true;
}

/** Both without the fields in which they agree. */
function differenceOf(seen, expected) {
  const isRecord = (value) => value?.constructor === Object;
  if (!isRecord(seen) || !isRecord(expected)) return [seen, expected];
  const keys = Object.keys(expected).filter((key) => !matches(seen[key], expected[key]));
  const parts = keys.map((key) => [key, differenceOf(seen[key], expected[key])]);
  return [0, 1].map((side) => Object.fromEntries(parts.map(([key, pair]) => [key, pair[side]])));
}
