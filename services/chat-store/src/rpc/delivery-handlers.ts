import type { AckRequest, SubscribeRequest } from "@postroom/contracts/chat";
import type { Grant } from "@postroom/server/access/grant";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, isRefusal } from "@postroom/shared/refusal";
import { deviceListOf } from "../read/device-lists.js";
import { existingRoom } from "../read/existing-room.js";
import { readerCursor } from "../read/member-view.js";
import { checkName, checkWithinHead } from "../rules/checks.js";
import { type Device, type DeviceScope, deliveredTo, registrationFor } from "../rules/devices.js";
import { type Caller, callerOf } from "../rules/membership.js";
import { rereading } from "../storage/outdated-view.js";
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
  /** Naming a device may give it a place, which is more than looking. */
  async function connect(
    member: string,
    name: string,
    { grant, signal }: Pick<Call, "grant" | "signal">,
    within?: Pick<DeviceScope, "room">,
  ): Promise<Device> {
    grant.requireLevel("read");
    const scope = { prefixes: grant.prefixes, ...within };
    const device = await devices.admit(member, checkName("device", name), scope);
    devices.uses.noteSubscription(member, device, scope, signal);
    return device;
  }

  /** A new device gets a place only once its receipt has passed the checks, so that a refusal writes nothing. */
  async function deviceOfReceipt(request: AckRequest, caller: Caller, grant: Grant): Promise<Device> {
    const { room, device: name } = request;
    const list = await deviceListOf(storage.records, caller.member);
    const scope = { prefixes: grant.prefixes, room };
    if (registrationFor(list, checkName("device", name), room)) {
      devices.uses.noteAck(caller.member, { name, list }, scope);
      return { name, list };
    }
    await rereading(async () => {
      const view = await existingRoom(storage, room);
      if (!(await view.cursor(caller.member))?.left) await readerCursor(view, caller);
      checkWithinHead("delivered_seq", Number(request.deliveredSeq), view.state);
      checkWithinHead("read_seq", Number(request.readSeq), view.state);
    });
    return devices.admit(caller.member, name, scope);
  }

  return {
    subscribe: {
      access: inRoom("look"),
      async handle(request, call) {
        const room = checkName("room", request.room);
        const caller = subscriberOf(request);
        const afterSeq = request.afterSeq === undefined ? undefined : Number(request.afterSeq);
        const tools = subscriptions.toolsForCall();
        const view = await rereading(async () => {
          const found = await roomAtLandmark(storage, room, request.landmark, caller.member);
          if (caller.member) await readerCursor(found, caller);
          return found;
        });
        checkWithinHead("after_seq", afterSeq ?? 0, view.state);
        const device = request.device
          ? await connect(caller.member, request.device, call, { room })
          : undefined;
        return subscriptions.subscribe(
          tools,
          view,
          { ...caller, device, afterSeq, withState: request.withState },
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
        const device = name ? await connect(member, name, call) : undefined;
        return subscriptions.subscribeInbox(
          tools,
          { member, device, withState, fromRead, heldSeqs, maySee },
          call,
        );
      },
    },
    ack: {
      access: inRoom("read"),
      async handle(request, { grant }) {
        const room = checkName("room", request.room);
        const caller = callerOf("member", request.member, request.asMember);
        const [deliveredSeq, readSeq] = [Number(request.deliveredSeq), Number(request.readSeq)];
        if (request.landmark) await checkLandmark(storage, room, request.landmark, caller.member);
        const device = request.device ? await deviceOfReceipt(request, caller, grant) : undefined;
        const acksLeft = deliveredSeq + readSeq === 0 && (await departures.ack(caller.member, room, device));
        try {
          const { cursor, advanced } = await writer.run(
            room,
            ack({ member: caller.member, mustBeIn: caller.mustBeIn, device, deliveredSeq, readSeq }),
          );
          const own = { ...cursor, deliveredSeq: deliveredTo(device, cursor, room) };
          return { cursor: await cursorAfterWrite(storage, conf, room, own), advanced };
        } catch (error) {
          if (!acksLeft) throw error;
          if (!isRefusal(error, "ROOM_NOT_FOUND", "NOT_A_MEMBER")) throw afterLanding(error);
          return { cursor: { room, member: caller.member } };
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
