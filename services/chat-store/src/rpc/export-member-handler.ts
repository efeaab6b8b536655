import type { ExportMemberResponseSchema, MessageSchema } from "@postroom/contracts/chat";
import type { Encodable } from "@postroom/contracts/codec";
import type { Call } from "@postroom/server/rpc/handlers";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { MemberWalk, roomsOfMember } from "../erase/member-walk.js";
import { existingRoom, sameRoom } from "../read/existing-room.js";
import { checkName } from "../rules/checks.js";
import type { ChatMessage } from "../rules/room.js";
import { rereading } from "../storage/outdated-view.js";
import type { RoomView } from "../storage/room-view.js";
import { wireCursor } from "../wire/forms.js";
import type { ChatHandlers, Context } from "./context.js";

export function exportMemberHandler(context: Context): ChatHandlers<"exportMember"> {
  return {
    exportMember: {
      access: { level: "admin", scope: "handler" },
      handle: ({ member }, call) => new MemberExport(context, checkName("member", member), call).run(),
    },
  };
}

/** One call. Damage does not stop it: the first that it meets is thrown once all the rest is sent. */
class MemberExport {
  readonly #context: Context;
  readonly #member: string;
  readonly #call: Call<typeof ExportMemberResponseSchema>;
  #damage: Refusal | undefined;

  constructor(context: Context, member: string, call: Call<typeof ExportMemberResponseSchema>) {
    this.#context = context;
    this.#member = member;
    this.#call = call;
  }

  async run(): Promise<void> {
    const { storage } = this.#context;
    for await (const names of roomsOfMember(storage, this.#member, this.#call.grant.prefixes)) {
      for (const name of names) {
        await this.#call.turn("bulk");
        const room = await existingRoom(storage, name).catch(this.#passOver);
        if (!room) continue;
        await this.#sendMessages(room).catch(this.#passOver);
        await this.#sendCursor(room).catch(this.#passOver);
      }
    }
    await this.#sendDevices().catch(this.#passOver);
    if (this.#damage) throw this.#damage;
  }

  async #sendMessages(start: RoomView): Promise<void> {
    const walk = new MemberWalk(this.#context.storage, this.#member, start);
    const build = async (bytesMax: number) => {
      const { room, sent, damage, advance } = await walk.step(bytesMax);
      this.#damage ??= damage;
      const messages = await Promise.all(sent.map((message) => wireMessage(room, message)));
      return { reply: messages.length > 0 ? { room: room.name, messages } : undefined, advance };
    };
    while (!walk.done) {
      await this.#call.sendNext("bulk", (bytesMax) => rereading(() => build(bytesMax)));
      await this.#call.turn("bulk");
    }
  }

  async #sendCursor({ name, state }: RoomView): Promise<void> {
    const { storage, conf } = this.#context;
    const cursor = await rereading(async () => {
      const room = await sameRoom(storage, name, state);
      const stored = await room.cursor(this.#member);
      return stored && wireCursor(room, stored, conf);
    });
    if (cursor) await this.#call.sendNext("bulk", () => ({ reply: { room: name, cursor } }));
  }

  async #sendDevices(): Promise<void> {
    const devices = await this.#context.devices.list(this.#member, this.#call.grant.prefixes);
    if (devices.length > 0) await this.#call.sendNext("bulk", () => ({ reply: { devices } }));
  }

  /** A room that is destroyed has nothing more to export. */
  readonly #passOver = (error: unknown): undefined => {
    if (isRefusal(error, "STORE_CORRUPT")) this.#damage ??= error;
    else if (!isRefusal(error, "ROOM_NOT_FOUND")) throw error;
    return undefined;
  };
}

/** Unlike any other on the wire, a deleted one has its body and its mentions. */
async function wireMessage(room: RoomView, message: ChatMessage): Promise<Encodable<typeof MessageSchema>> {
  return { ...message, deleted: room.state.deletedCount > 0 && (await room.isDeleted(message.seq)) };
}
