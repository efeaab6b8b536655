import { checkName } from "../rules/checks.js";
import type { ChatHandlers, Context } from "./context.js";

export function deviceHandlers({ devices }: Context): ChatHandlers<"listDevices" | "forgetDevice"> {
  return {
    listDevices: {
      access: { level: "look", scope: "handler" },
      async handle({ member }, { grant }) {
        return { devices: await devices.list(checkName("member", member), grant.prefixes) };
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
