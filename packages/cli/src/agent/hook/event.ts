import type { Readable } from "node:stream";

/** The fields of a hook's JSON that matter here. */
export interface HookEvent {
  readonly name: string;
  readonly cwd?: string;
  readonly toolName?: string;
  readonly notificationType?: string;
  readonly message?: string;
  /** Why a session started. */
  readonly source?: string;
  /** The agent is going on only because a Stop hook told it to. */
  readonly stopHookActive: boolean;
  readonly isOfSubagent: boolean;
}

/** An event holds a tool's whole result. More than this could not be parsed in time. */
const BYTES_MAX = 32 * 1024 * 1024;
const PATH_CHARS_MAX = 4096;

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
  const text = (key: string): string | undefined => {
    const value = json[key];
    return typeof value === "string" && value ? value.slice(0, PATH_CHARS_MAX).toWellFormed() : undefined;
  };
  const name = text("hook_event_name");
  if (!name) throw new Error("standard input has no hook_event_name");
  return {
    name,
    cwd: text("cwd"),
    toolName: text("tool_name"),
    notificationType: text("notification_type"),
    message: text("message"),
    source: text("source"),
    stopHookActive: Boolean(json.stop_hook_active),
    isOfSubagent: text("agent_id") !== undefined,
  };
}
