import { parseArgs } from "node:util";
import { BOARD_ADDRESS } from "../../remote-flags.js";
import { type HookFlags, VARIABLES } from "../hook/flags.js";
import type { Invocation } from "../setup/command-line.js";

export type Variables = Readonly<Record<string, unknown>>;

/** The board and session that a hook or an MCP server would call, and as whom. */
export type Target = Omit<HookFlags, "timeout">;

/** Reads the flags of `invocation`, and for those that it lacks, the variables that it would be given. */
export function targetOf({ args }: Invocation, variables: Variables): Target {
  const options = Object.fromEntries(
    Object.keys(VARIABLES).map((name) => [name, { type: "string" } as const]),
  );
  const { values } = parseArgs({ args: [...args], options, strict: false });
  const given = (name: keyof typeof VARIABLES): string | undefined =>
    [values[name], variables[VARIABLES[name]]].find(
      (value): value is string => typeof value === "string" && value !== "",
    );
  return {
    address: given("address") ?? BOARD_ADDRESS,
    session: given("session") ?? "default",
    pane: given("pane"),
    persona: given("persona"),
    token: given("token"),
    tls: values.tls === true || /^(1|true|yes|on)$/i.test(String(variables.POSTROOM_TLS).trim()),
    tlsCa: given("tls-ca"),
    tlsCert: given("tls-cert"),
    tlsKey: given("tls-key"),
  };
}

export function placeOf({ address, session }: Target): string {
  return `the session "${session}" at ${address}`;
}
