import { countItems } from "@postroom/contracts/codec";
import { limitReached } from "@postroom/shared/refusal";
import { AppendStream, appendCommand } from "./append-stream.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

export function appendHandlers(context: Context): ChatHandlers<"append" | "appendStream"> {
  const { conf, writer } = context;
  return {
    append: {
      access: inRoom("write"),
      handle: (request) => writer.run(request.room, appendCommand(request, conf)),
    },
    appendStream: {
      access: { level: "write", scope: "handler" },
      screen(frame) {
        if (countItems(frame) > conf.frame_appends_max)
          throw limitReached("frame_appends_max", conf.frame_appends_max, "the frame has too many appends");
      },
      handle: (frames, call) => new AppendStream(context, call).run(frames),
    },
  };
}
