import type { SubscribeRequest } from "@postroom/contracts/plain-chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, isRefusal } from "@postroom/shared/refusal";
import type { Subscriber } from "../delivery/subscriptions/room-source.js";
import { deviceListOf } from "../read/device-lists.js";
import { readerCursor } from "../read/member-view.js";
import { checkName, checkWithinHead } from "../rules/checks.js";
import { type Device, type DeviceScope, deliveredTo, hasPlace } from "../rules/devices.js";
import { type Caller, callerOf } from "../rules/membership.js";
import { rereading } from "../storage/outdated-view.js";
import { countedCursor } from "../wire/forms.js";
import { ack } from "../write/commands.js";
import { afterLanding, cursorAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";
import { checkInboxLandmarks, checkLandmark, roomAtLandmark } from "./landmarks.js";

export function deliveryHandlers({
  conf,
  storage,
  writer,
  devices,
  departures,
  subscriptions,
}: Context): ChatHandlers<"subscribe" | "subscribeInbox" | "ack"> {
  async function deviceNamed(member: string, name: string): Promise<Device> {
    return { name: checkName("device", name), list: await deviceListOf(storage.records, member) };
  }

  /** Naming a device may give it a place, which is more than looking. It has no marks until then, so that can wait. */
  async function connect(
    member: string,
    name: string,
    { grant, signal }: Pick<Call, "grant" | "signal">,
    within?: Pick<DeviceScope, "room">,
  ): Promise<Pick<Subscriber, "device" | "admitDevice">> {
    if (!name) return { device: undefined };
    grant.requireLevel("read");
    const scope = { prefixes: grant.prefixes, ...within };
    const device = await deviceNamed(member, name);
    const use = (placed: Device): void => devices.uses.noteSubscription(member, placed, scope, signal);
    if (!hasPlace(device, scope))
      return { device, admitDevice: () => devices.admit(member, name, scope).then(use) };
    use(device);
    return { device };
  }

  return {
    subscribe: {
      access: inRoom("look"),
      async handle(request, call) {
        const room = checkName("room", request.room);
        const caller = subscriberOf(request);
        const { afterSeq } = request;
        const tools = subscriptions.toolsForCall();
        const view = await rereading(async () => {
          const found = await roomAtLandmark(storage, room, request.landmark, caller.member);
          if (caller.member) await readerCursor(found, caller);
          return found;
        });
        checkWithinHead("after_seq", afterSeq ?? 0, view.state);
        const reader = await connect(caller.member, request.device, call, { room });
        return subscriptions.subscribe(
          tools,
          view,
          { ...caller, ...reader, afterSeq, withState: request.withState },
          call,
        );
      },
    },
    subscribeInbox: {
      access: { level: "look", scope: "handler" },
      async handle({ member, device: name, landmarks, withState, fromRead }, call) {
        checkName("member", member);
        const tools = subscriptions.toolsForCall();
        const maySee = (room: string): boolean => call.grant.covers(room);
        // Emptied, so that the request does not hold them for as long as the stream runs.
        const heldSeqs = await checkInboxLandmarks(
          storage,
          conf,
          { member, landmarks: landmarks.splice(0) },
          call,
        );
        const reader = await connect(member, name, call);
        return subscriptions.subscribeInbox(
          tools,
          { member, ...reader, withState, fromRead, heldSeqs, maySee },
          call,
        );
      },
    },
    ack: {
      access: inRoom("read"),
      async handle(request, { grant }) {
        const room = checkName("room", request.room);
        const { member, mustBeIn } = callerOf("member", request.member, request.asMember);
        const { deliveredSeq, readSeq } = request;
        if (request.landmark) await checkLandmark(storage, room, request.landmark, member);
        const scope = { prefixes: grant.prefixes, room };
        let device = request.device ? await deviceNamed(member, request.device) : undefined;
        if (device) devices.uses.noteUse(member, device, scope);
        const receive = () => writer.run(room, ack({ member, mustBeIn, device, deliveredSeq, readSeq }));
        const acksLeft = deliveredSeq + readSeq === 0 && (await departures.ack(member, room, device));
        try {
          let { cursor, advanced } = await receive();
          // A new device may replace another, so it gets a place only once its receipt has counted. Its mark follows.
          if (device && !cursor.left && !hasPlace(device, scope)) {
            try {
              device = await devices.admit(member, device.name, scope);
              ({ cursor } = await receive());
            } catch (error) {
              throw afterLanding(error);
            }
          }
          const own = device ? { ...cursor, deliveredSeq: deliveredTo(device, cursor, room) } : cursor;
          if (request.skipCounts) return { cursor: countedCursor(room, own), advanced };
          return { cursor: await cursorAfterWrite(storage, conf, room, own), advanced };
        } catch (error) {
          if (!acksLeft) throw error;
          if (!isRefusal(error, "ROOM_NOT_FOUND", "NOT_A_MEMBER")) throw afterLanding(error);
          return { cursor: { room, member } };
        }
      },
    },
  };
}

function subscriberOf({ member, asMember, asService, device }: SubscribeRequest): Caller {
  if (!asService) return callerOf("member", member, asMember);
  if (member || device || asMember !== undefined)
    throw invalidField("as_service", "does not go with a member or a device");
  return { member: "", mustBeIn: false };
}
