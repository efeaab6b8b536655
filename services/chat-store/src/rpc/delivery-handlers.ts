import type { Grant } from "@postroom/server/access/grant";
import { existingRoom } from "../read/existing-room.js";
import { checkName, checkWithinHead } from "../rules/checks.js";
import { type Device, deliveredTo } from "../rules/devices.js";
import { ack, inIncarnation } from "../write/commands.js";
import { cursorAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";
import { checkInboxLandmarks, checkLandmark, roomAtLandmark } from "./landmarks.js";

interface DeviceInRoom {
  readonly room: string;
  readonly member: string;
  readonly device: string;
}

export function deliveryHandlers({
  conf,
  storage,
  writer,
  devices,
  subscriptions,
}: Context): ChatHandlers<"subscribe" | "subscribeInbox" | "ack" | "forgetDevice"> {
  /** The room and the request's seqs are checked first, so that a call refused for them takes no device's place. */
  async function admitInRoom(
    { room, member, device }: DeviceInRoom,
    seqs: Record<string, number>,
    grant: Grant,
  ): Promise<Device> {
    checkName("device", device);
    let { state } = await existingRoom(storage, room, 0);
    // Only a current view can show that a seq is past the head.
    if (Math.max(...Object.values(seqs)) > state.headSeq) ({ state } = await existingRoom(storage, room));
    for (const [field, seq] of Object.entries(seqs)) checkWithinHead(field, seq, state);
    return devices.admit(member, device, { prefixes: grant.prefixes, room });
  }

  return {
    subscribe: {
      access: inRoom("read"),
      async handle(request, call) {
        const { room, member, withState } = request;
        checkName("room", room);
        checkName("member", member);
        const tools = subscriptions.toolsForCall();
        const view = await roomAtLandmark(storage, room, request.landmark);
        const afterSeq = request.afterSeq === undefined ? undefined : Number(request.afterSeq);
        const device = request.device
          ? await admitInRoom(request, { after_seq: afterSeq ?? 0 }, call.grant)
          : undefined;
        return subscriptions.subscribe(tools, view, { member, device, withState }, afterSeq, call);
      },
    },
    subscribeInbox: {
      access: { level: "read", scope: "handler" },
      async handle({ member, device: name, landmarks, reportDamage, withState, followNamesakes }, call) {
        checkName("member", member);
        const tools = subscriptions.toolsForCall();
        const maySee = (room: string): boolean => call.grant.covers(room);
        const destroyed = new Set<string>();
        const onDestroyed = followNamesakes ? (room: string) => destroyed.add(room) : undefined;
        // Emptied, so that the request does not hold them for as long as the stream runs.
        const incarnations = await checkInboxLandmarks(storage, conf, landmarks.splice(0), call, onDestroyed);
        const device = name
          ? await devices.admit(member, checkName("device", name), { prefixes: call.grant.prefixes })
          : undefined;
        for (const room of destroyed) await call.send({ room, destroyed: true });
        destroyed.clear();
        const inbox = { member, device, withState, reportDamage, followNamesakes, incarnations, maySee };
        return subscriptions.subscribeInbox(tools, inbox, call);
      },
    },
    ack: {
      access: inRoom("read"),
      async handle(request, { grant }) {
        const room = checkName("room", request.room);
        const member = checkName("member", request.member);
        const [deliveredSeq, readSeq] = [Number(request.deliveredSeq), Number(request.readSeq)];
        const checked = request.landmark && (await checkLandmark(storage, room, request.landmark));
        const incarnation = request.incarnation === undefined ? checked : Number(request.incarnation);
        const device = request.device
          ? await admitInRoom(request, { delivered_seq: deliveredSeq, read_seq: readSeq }, grant)
          : undefined;
        const { cursor, advanced } = await writer.run(
          room,
          inIncarnation(room, incarnation, ack({ member, device, deliveredSeq, readSeq })),
        );
        const own = { ...cursor, deliveredSeq: deliveredTo(device, cursor, room) };
        return { cursor: await cursorAfterWrite(storage, conf, room, own), advanced };
      },
    },
    forgetDevice: {
      access: { level: "write", scope: "handler" },
      async handle({ member, device }, { grant }) {
        await devices.forget(checkName("member", member), checkName("device", device), grant.prefixes);
        return {};
      },
    },
  };
}
