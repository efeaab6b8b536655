import { BinaryReader } from "@bufbuild/protobuf/wire";
import { limitReached } from "@postroom/shared/refusal";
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
      screen(frame) {
        const reader = new BinaryReader(frame);
        for (let appends = 1; reader.pos < reader.len; appends++) {
          if (appends > conf.frame_appends_max) {
            throw limitReached("frame_appends_max", conf.frame_appends_max, "the frame has too many appends");
          }
          const [field, type] = reader.tag();
          reader.skip(type, field);
        }
      },
      handle: (frames, call) => new AppendStream(context, call).run(frames),
    },
  };
}
