import type { ChatHandlers, Context } from "./context.js";

export function signalHandlers(_context: Context): ChatHandlers<"signal"> {
  return {
    signal: {
      access: { level: "admin", scope: "handler" },
      handle() {
        throw new Error("UNBUILT");
      },
    },
  };
}
