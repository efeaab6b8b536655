import { printable } from "@postroom/shared/text";
import type { Command } from "commander";
import { Exit } from "../../exit.js";
import { tlsOf } from "../../remote-flags.js";
import { print, printJson } from "../../terminal/output.js";
import { paint } from "../../terminal/style.js";
import type { HookFlags, Target } from "../hook/flags.js";
import { PROGRAMS, type Program } from "../hook-entries.js";
import { PROGRAM_NAMES } from "../setup/settings.js";
import { checkBoard } from "./board-checks.js";
import type { Finding } from "./finding.js";
import { checkProgram } from "./program-checks.js";

/** As long as a tool waits for the board. */
const BOARD_WAIT_SECONDS = 5;
const MARKS = { ok: ["green", "✓"], note: ["dim", "-"], problem: ["red", "✗"] } as const;

type Line = Finding & { readonly program?: Program };

/** Runs `board doctor`. */
export async function runDoctor(only: Program | undefined, command: Command): Promise<void> {
  const flags = command.optsWithGlobals<HookFlags & { json?: boolean }>();
  const isPatient = command.getOptionValueSourceWithGlobals("timeout") === "cli";
  const seconds = isPatient ? flags.timeout : BOARD_WAIT_SECONDS;
  const typedToken = command.getOptionValueSourceWithGlobals("token") === "cli" ? flags.token : undefined;

  const given = { ...flags, tls: tlsOf(flags) !== false };
  const reports = await Promise.all(
    (only ? [only] : PROGRAMS).map(async (program) => {
      const { findings, targets } = await checkProgram(program, given);
      const asTyped = targets.map((target) => ({ ...target, token: typedToken ?? target.token }));
      const all = [...findings, ...(await checkBoards(asTyped, seconds))];
      return { isAimed: targets.length > 0, lines: all.map((finding) => ({ program, ...finding })) };
    }),
  );
  const checks: Line[] = reports.flatMap(({ lines }) => lines);
  // Settings that cannot be read may name any board.
  const isAimed =
    reports.some((report) => report.isAimed) || checks.some(({ check }) => check === "settings");
  if (!isAimed) checks.push(...(await checkBoard(flags, seconds)));

  const isWell = checks.every(({ status }) => status !== "problem");
  await (flags.json ? printJson({ ok: isWell, checks }) : print(...checks.map(lineOf)));
  if (!isWell) throw new Exit(1);
}

async function checkBoards(targets: readonly Target[], seconds: number): Promise<Finding[]> {
  const findings = await Promise.all(distinct(targets).map((target) => checkBoard(target, seconds)));
  return distinct(findings.flat());
}

function distinct<Value>(values: readonly Value[]): Value[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

function lineOf({ status, program, text, mend }: Line): string {
  const [style, mark] = MARKS[status];
  const subject = program ? PROGRAM_NAMES[program] : "Board";
  return `${paint(style, mark)} ${printable(`${subject}: ${text}.${mend ? ` ${mend}` : ""}`)}`;
}
