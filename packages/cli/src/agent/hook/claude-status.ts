import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pidOf } from "@postroom/client/agent/agent-process";
import { fieldsOf } from "../setup/values.js";
import type { Happening } from "./lean-board.js";

const AT_REST = { event: "stop", noSubagents: true };
/**
 * It is "busy" for as long as a subagent runs, "shell" when it is idle beside a background command, and "waiting" at
 * a prompt, of which the hook tells.
 */
const CHANGES = new Map<unknown, Happening>([
  ["idle", AT_REST],
  ["shell", AT_REST],
  ["busy", { event: "answered" }],
]);

/**
 * Claude Code has no event for Esc, or for the answer to a permission prompt. It does keep a file with the status of
 * each of its processes. That is undocumented, so a file that is missing or has other fields means no news.
 */
export class ClaudeStatus {
  readonly #path: string;
  #toldMs: number;

  constructor(processId: string, sinceMs: number) {
    const folder = process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
    this.#path = join(folder, "sessions", `${pidOf(processId)}.json`);
    this.#toldMs = sinceMs;
  }

  /** Passes on a status that is new, until `tell` gives that it was heard. */
  async tellChange(tell: (change: Happening) => Promise<boolean>): Promise<void> {
    const { status, statusUpdatedAt } = this.#read();
    if (typeof statusUpdatedAt !== "number" || statusUpdatedAt <= this.#toldMs) return;
    const change = CHANGES.get(status);
    if (!change || (await tell(change))) this.#toldMs = statusUpdatedAt;
  }

  #read(): Readonly<Record<string, unknown>> {
    try {
      return fieldsOf(JSON.parse(readFileSync(this.#path, "utf8")));
    } catch {
      return {};
    }
  }
}
