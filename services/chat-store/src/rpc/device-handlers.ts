import type { ChatHandlers, Context } from "./context.js";

export function deviceHandlers(_context: Context): ChatHandlers<"listDevices"> {
  return {
    listDevices: {
      access: { level: "admin", scope: "handler" },
      handle() {
        throw new Error("UNBUILT");
      },
    },
  };
}
