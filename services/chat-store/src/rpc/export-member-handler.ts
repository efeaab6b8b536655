import type { ChatHandlers, Context } from "./context.js";

export function exportMemberHandler(_context: Context): ChatHandlers<"exportMember"> {
  return {
    exportMember: {
      access: { level: "admin", scope: "handler" },
      handle() {
        throw new Error("UNBUILT");
      },
    },
  };
}
