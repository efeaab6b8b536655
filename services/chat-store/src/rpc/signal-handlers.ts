import { SignalSchema } from "@postroom/contracts/chat";
import { encode } from "@postroom/contracts/codec";
import { existingRoom } from "../read/existing-room.js";
import { bodyTooLarge, checkName } from "../rules/checks.js";
import { callerOf, maySend, notAMember } from "../rules/membership.js";
import { roomClosed } from "../rules/room.js";
import { rereading } from "../storage/outdated-view.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

export function signalHandlers({ conf, storage, signals }: Context): ChatHandlers<"signal"> {
  return {
    signal: {
      access: inRoom("write"),
      async handle({ body, ...request }) {
        const room = checkName("room", request.room);
        const caller = callerOf("sender", request.sender, request.asMember);
        if (body.length > conf.signal_bytes_max)
          throw bodyTooLarge(body.length, "signal_bytes_max", conf.signal_bytes_max);
        const { closed, incarnation, version, headSeq, membershipChanges } = await rereading(async () => {
          const view = await existingRoom(storage, room);
          const mayBeOut = caller.mustBeIn || view.state.leftCount > 0;
          if (mayBeOut && !maySend(caller, await view.cursor(caller.member)))
            throw notAMember(room, caller.member);
          return view.state;
        });
        if (closed) throw roomClosed(room);
        // A copy, since a signal that waits would keep its whole slab alive.
        const encoded = new Uint8Array(encode(SignalSchema, { sender: caller.member, body }));
        await signals.send({ room, incarnation, version, headSeq, membershipChanges, encoded });
        return {};
      },
    },
  };
}
