import type { Readable } from "node:stream";
import { fieldsOf } from "../setup/values.js";

/** The fields of a hook's JSON that matter here. A text that is absent is empty. */
export interface HookEvent {
  readonly name: string;
  /** "claude" or "codex", or empty if nothing shows which. */
  readonly program: string;
  readonly conversation: string;
  readonly subagent: string;
  readonly cwd: string;
  readonly transcriptPath: string;
  readonly prompt: string;
  readonly toolName: string;
  readonly toolInput: Readonly<Record<string, unknown>>;
  readonly notificationType: string;
  readonly message: string;
  /** Why a session started, or why it ended. */
  readonly cause: string;
  /** The agent is going on only because a Stop hook told it to. */
  readonly stopHookActive: boolean;
  /** The subagents that outlast this turn. Undefined if the program does not say. */
  readonly runningSubagents: readonly string[] | undefined;
}

/** An event holds a tool's whole result. More than this could not be parsed in time. */
const BYTES_MAX = 32 * 1024 * 1024;
const TEXT_CHARS_MAX = 4096;

/** Reads one JSON object. It does not wait for the input to close. */
export async function readEvent(input: Readable): Promise<HookEvent> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of input as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > BYTES_MAX) throw new Error(`standard input is over ${BYTES_MAX} bytes`);
    const mayBeWhole = chunk.toString("latin1").trimEnd().endsWith("}");
    const json = mayBeWhole && parsed(Buffer.concat(chunks));
    if (json) return eventOf(json);
  }
  throw new Error("standard input is not a JSON object");
}

function parsed(bytes: Buffer): Record<string, unknown> | undefined {
  try {
    // Trimming drops a byte order mark.
    return JSON.parse(bytes.toString().trimStart());
  } catch {
    return undefined;
  }
}

function eventOf(json: Record<string, unknown>): HookEvent {
  const name = textOf(json.hook_event_name);
  if (!name) throw new Error("standard input has no hook_event_name");
  return {
    name,
    program: programOf(json),
    conversation: textOf(json.session_id),
    subagent: textOf(json.agent_id),
    cwd: textOf(json.cwd),
    transcriptPath: textOf(json.transcript_path),
    prompt: textOf(json.prompt),
    toolName: textOf(json.tool_name),
    toolInput: fieldsOf(json.tool_input),
    notificationType: textOf(json.notification_type),
    message: textOf(json.message),
    cause: textOf(json.source) || textOf(json.reason),
    stopHookActive: Boolean(json.stop_hook_active),
    runningSubagents: Array.isArray(json.background_tasks)
      ? json.background_tasks
          .map(fieldsOf)
          .filter(({ type, status }) => type === "subagent" && status === "running")
          .map(({ id }) => textOf(id))
      : undefined,
  };
}

/** Claude Code's variables pass to all that it starts, so they count only if they name this conversation. */
function programOf({ session_id, turn_id, prompt_id, transcript_path }: Record<string, unknown>): string {
  if (session_id && session_id === process.env.CLAUDE_CODE_SESSION_ID) return "claude";
  if (turn_id || /rollout-[^/]*$/.test(textOf(transcript_path))) return "codex";
  return prompt_id ? "claude" : "";
}

/** One of Claude Code's variables, unless it was inherited from another conversation. */
export function claudeVariable({ program, conversation }: HookEvent, name: string): string | undefined {
  const isOwn = program !== "codex" && (process.env.CLAUDE_CODE_SESSION_ID ?? conversation) === conversation;
  return isOwn ? process.env[name] : undefined;
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value.slice(0, TEXT_CHARS_MAX).toWellFormed() : "";
}
