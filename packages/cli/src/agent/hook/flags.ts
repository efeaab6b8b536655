import { parseArgs } from "node:util";
import type { GivenIdentity } from "@postroom/client/agent/identity";
import { BOARD_ADDRESS, type RemoteFlags } from "../../remote-flags.js";

export interface HookFlags extends RemoteFlags, GivenIdentity {
  readonly session: string;
}

/** The board and session that a hook or an MCP server calls, and as whom. */
export type Target = Omit<HookFlags, "timeout">;

type Values = Readonly<Record<string, unknown>>;

export interface RunFlags extends HookFlags {
  readonly wake: boolean;
  /** The program is Codex, whatever its event shows. */
  readonly codex: boolean;
}

/** How long a hook waits for the board on a machine that is not busy, and on any. */
export const HOOK_SECONDS = 1;
export const HOOK_SECONDS_MAX = 10;

export const VARIABLES = {
  address: "POSTROOM_BOARD_ADDRESS",
  session: "POSTROOM_SESSION",
  pane: "POSTROOM_PANE",
  persona: "POSTROOM_PERSONA",
  token: "POSTROOM_TOKEN",
  "tls-ca": "POSTROOM_TLS_CA",
  "tls-cert": "POSTROOM_TLS_CERT",
  "tls-key": "POSTROOM_TLS_KEY",
} as const;

/**
 * The flags and variables of `board hook`, or undefined if `args` are another command or ask for help.
 * Unknown flags are passed over, because a hook must not fail.
 */
export function hookFlagsOf(args: string[]): RunFlags | undefined {
  const { values, positionals } = parseFlags(args);
  if (positionals[1] !== "hook" || values.help || values.h) return undefined;
  const timeout = typeof values.timeout === "string" ? Number(values.timeout) : 0;
  return {
    ...targetIn(values, process.env),
    timeout: timeout > 0 ? timeout : patienceSeconds(),
    wake: values.wake === true,
    codex: values.codex === true,
  };
}

export function parseFlags(args: readonly string[]): { values: Values; positionals: string[] } {
  const names = [...Object.keys(VARIABLES), "timeout"];
  const options = Object.fromEntries(names.map((name) => [name, { type: "string" } as const]));
  return parseArgs({ args: [...args], options, strict: false });
}

/** Takes the flags, and for those that are missing, the variables. */
export function targetIn(flags: Values, variables: Values): Target {
  const given = (name: keyof typeof VARIABLES): string | undefined =>
    [flags[name], variables[VARIABLES[name]]].find(
      (value): value is string => typeof value === "string" && value !== "",
    );
  return {
    address: given("address") ?? BOARD_ADDRESS,
    session: given("session") ?? "default",
    pane: given("pane"),
    persona: given("persona"),
    token: given("token"),
    tls: flags.tls === true,
    tlsCa: given("tls-ca"),
    tlsCert: given("tls-cert"),
    tlsKey: given("tls-key"),
  };
}

/** If this process had to wait for a core while it started, so will the board. */
function patienceSeconds(): number {
  const { user, system } = process.cpuUsage();
  const slowdown = (process.uptime() * 1e6) / (user + system);
  return Math.min(Math.round(HOOK_SECONDS * Math.max(slowdown, 1)), HOOK_SECONDS_MAX);
}
