// Finds the agent program among this process's ancestors, and tells later whether it still runs.

import { readFileSync, readlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { hostname } from "node:os";
import { basename } from "node:path";

const ANCESTORS_MAX = 32;
const SHELL = /^-?((ba|da|z|k|a|c|tc)?sh|fish|nu|pwsh|busybox|env|nice|timeout|sudo|npx|npm( .*)?|pnpm)$/;
const FIRST_PID_NAMESPACE = "4026531836";
const IS_LINUX = process.platform === "linux";

interface ProcessEntry {
  readonly pid: number;
  readonly parentPid: number;
  /** "<pid>@<start time>", since a pid alone is given out again. */
  readonly id: string;
  /** For a script, it is the interpreter. */
  readonly executable: string;
}

/** The ids of the agent program's process and of those above it, nearest first. `pid` is the program's, if it said. */
export function agentLineage(pid?: number): string[] {
  const lineage: ProcessEntry[] = [];
  for (let entry = entryOf(process.ppid); entry && lineage.length < ANCESTORS_MAX; ) {
    lineage.push(entry);
    entry = entry.parentPid > 0 ? entryOf(entry.parentPid) : undefined;
  }
  const named = lineage.findIndex((entry) => entry.pid === pid);
  const place = named >= 0 ? named : lineage.findIndex((entry) => entry.parentPid <= 1 || !isWrapper(entry));
  return lineage.slice(Math.max(place, 0)).map(({ id }) => id);
}

/** Whether the process with this id, from a report of this host, still runs. An empty id is not known to be dead. */
export function isAlive(id: string): boolean {
  const pid = pidOf(id);
  if (pid === undefined) return true;
  const entry = entryOf(pid);
  if (entry) return entry.id === id;
  // Another user's process may be hidden, and yet be there.
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/**
 * Whether the program died while this process was starting, so that `id`, found in its place, is of a shell or of
 * what adopts orphans. `pid` is the program's, if it said.
 */
export function isOrphan(program: string, id: string, pid?: number): boolean {
  if (pid) return pidOf(id) !== pid && !entryOf(pid);
  if (program !== "codex") return false;
  const name = basename(executableOf(id));
  return name === "systemd" || (pidOf(id) === 1 && !name.startsWith("codex"));
}

/** Empty if it is not known. */
export function executableOf(id: string): string {
  return entryOf(pidOf(id) ?? 0)?.executable ?? "";
}

export function pidOf(id: string): number | undefined {
  return Number(/^(\d+)@/.exec(id)?.[1]) || undefined;
}

/** Containers may share a host's name and not its pids, so the name tells them apart. */
export function hostName(): string {
  const namespace = /\d+/.exec(linkOf("self", "ns/pid"))?.[0] ?? FIRST_PID_NAMESPACE;
  return namespace === FIRST_PID_NAMESPACE ? hostname() : `${hostname()}/${namespace}`;
}

/** The program makes the pipes that it talks to us through. Whatever hands one on, or is a shell, stands between. */
function isWrapper({ pid, executable }: ProcessEntry): boolean {
  const handsOn = (stream: string): boolean => {
    const own = linkOf("self", stream);
    return /^(pipe|socket):/.test(own) && linkOf(pid, stream) === own;
  };
  return SHELL.test(basename(executable)) || handsOn("fd/0") || handsOn("fd/1");
}

function linkOf(pid: number | "self", name: string): string {
  try {
    return readlinkSync(`/proc/${pid}/${name}`);
  } catch {
    return "";
  }
}

/** Undefined for a process that has ended, even if nobody has collected it yet. */
function entryOf(pid: number): ProcessEntry | undefined {
  try {
    const [state, parentPid, started, executable = ""] = IS_LINUX ? fromProc(pid) : fromPs(pid);
    if (!state || /^[ZX]/.test(state)) return undefined;
    return { pid, parentPid: Number(parentPid), id: `${pid}@${started}`, executable };
  } catch {
    return undefined;
  }
}

function fromProc(pid: number): (string | undefined)[] {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return [fields[0], fields[1], fields[19], linkOf(pid, "exe")];
}

function fromPs(pid: number): (string | undefined)[] {
  // Loaded here so that a hook on Linux starts without it.
  const { execFileSync }: typeof import("node:child_process") = createRequire(import.meta.url)(
    "node:child_process",
  );
  const columns = ["state=", "ppid=", "lstart=", "comm="].flatMap((column) => ["-o", column]);
  const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
  const line = execFileSync("ps", [...columns, "-p", String(pid)], { stdio: "pipe", env }).toString();
  const [, state, parentPid, started, command] = /(\S+) +(\d+) +(.{24}) +(.*\S)/.exec(line) ?? [];
  return [state, parentPid, String(Date.parse(`${started} UTC`) / 1000), command];
}
