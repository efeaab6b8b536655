import { decodeAppends } from "../wire/append-codec.js";
import { AppendStream, appendCommand } from "./append-stream.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

export function appendHandlers(context: Context): ChatHandlers<"append" | "appendStream"> {
  const { conf, writer } = context;
  return {
    append: {
      access: inRoom("write"),
      async handle(request) {
        const { seq, epochMs, duplicate } = await writer.run(request.room, appendCommand(request, conf));
        return { seq: BigInt(seq), epochMs: BigInt(epochMs), duplicate };
      },
    },
    appendStream: {
      access: { level: "write", scope: "handler" },
      decode: (frame) => decodeAppends(frame, conf.frame_appends_max),
      handle: (frames, call) => new AppendStream(context, call).run(frames),
    },
  };
}
