import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename } from "node:path";

/** Programs that stand between an agent and the commands that it starts. */
const LAUNCHER = /^-?((ba|da|z|k|a|c|tc)?sh|fish|nu|pwsh|busybox|env|nice|timeout|sudo|npx|npm( .*)?|pnpm)$/;
const ANCESTORS_MAX = 16;

interface ProcessEntry {
  readonly name: string;
  readonly parentId: number;
}

let found: number | undefined;

/** The nearest ancestor of this process that is no shell or launcher. 0 where that cannot be known. */
export function agentProcessId(): number {
  found ??= nearestProgram();
  return found;
}

function nearestProgram(): number {
  let id = process.ppid;
  for (let depth = 0; depth < ANCESTORS_MAX; depth++) {
    const entry = entryOf(id);
    if (!entry) break;
    if (!LAUNCHER.test(entry.name) || entry.parentId <= 1) return id;
    id = entry.parentId;
  }
  return 0;
}

function entryOf(id: number): ProcessEntry | undefined {
  try {
    return process.platform === "linux" ? entryFromProc(id) : entryFromPs(id);
  } catch {
    // The process has ended or is hidden, or the system has no ps.
    return undefined;
  }
}

function entryFromProc(id: number): ProcessEntry {
  const [, name = "", parentId] = /\((.*)\) \S+ (\d+)/s.exec(readFileSync(`/proc/${id}/stat`, "utf8")) ?? [];
  return { name, parentId: Number(parentId) };
}

function entryFromPs(id: number): ProcessEntry {
  // Loaded here so that a hook on Linux starts without it.
  const { execFileSync }: typeof import("node:child_process") = createRequire(import.meta.url)(
    "node:child_process",
  );
  const line = execFileSync("ps", ["-o", "ppid=", "-o", "comm=", "-p", String(id)], { stdio: "pipe" });
  const [, parentId, command = ""] = /(\d+) +(.*\S)/.exec(line.toString()) ?? [];
  return { name: command.startsWith("/") ? basename(command) : command, parentId: Number(parentId) };
}
