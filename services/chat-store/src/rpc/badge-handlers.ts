import type { ChatHandlers, Context } from "./context.js";

export function badgeHandlers(_context: Context): ChatHandlers<"getBadges"> {
  return {
    getBadges: {
      access: { level: "admin", scope: "handler" },
      handle() {
        throw new Error("UNBUILT");
      },
    },
  };
}
