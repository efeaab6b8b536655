import type { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { withOwnNames } from "./arguments.js";
import type { Pane } from "./pane.js";
import { explain } from "./problems.js";

/** One call of a tool. Its signal aborts when the client cancels it, or is about to give up on it. */
export interface ToolCall {
  readonly signal: AbortSignal;
}

/** The lines of a result. Those that are false or empty are dropped. */
export type Lines = ReadonlyArray<string | false | undefined>;

interface ToolDefinition<Shape extends z.ZodRawShape> {
  readonly name: string;
  readonly description: string;
  readonly input: Shape;
  readonly readOnly?: boolean;
  /** Its own result says what is unread. */
  readonly showsInbox?: boolean;
  run(pane: Pane, input: z.output<z.ZodObject<Shape>>, call: ToolCall): Promise<Lines>;
}

/** A client gives up on a call after 60 s. */
const CALL_MS_MAX = 57_000;
const NOTICE_MS_MAX = 1000;

/** Gives the function that adds the tool to a server. Whatever the tool throws becomes a tool error. */
export function tool<Shape extends z.ZodRawShape>({
  name,
  description,
  input,
  readOnly = false,
  showsInbox = false,
  run,
}: ToolDefinition<Shape>): (server: McpServer, pane: Pane) => void {
  const names = Object.keys(input);
  const strict = z.strictObject(input, {
    error: ({ code }) =>
      code === "unrecognized_keys"
        ? `unknown argument; ${name} takes ${names.join(", ") || "none"}`
        : undefined,
  });
  const inputSchema = z.preprocess((given) => withOwnNames(given, names), strict);
  const annotations = { readOnlyHint: readOnly, destructiveHint: false, openWorldHint: false };

  return (server, pane) => {
    server.registerTool(name, { description, inputSchema, annotations }, async (given, { mcpReq }) => {
      const call = { signal: AbortSignal.any([mcpReq.signal, AbortSignal.timeout(CALL_MS_MAX)]) };
      try {
        await pane.join(call);
        const lines = [...(await run(pane, given, call)), !showsInbox && (await unreadNotice(pane, call))];
        return { content: [{ type: "text", text: lines.filter(Boolean).join("\n") }] };
      } catch (error) {
        return { content: [{ type: "text", text: explain(error, pane.session) }], isError: true };
      }
    });
  };
}

/** An agent without hooks has no other way to learn of a post. Asking also counts as being seen. */
async function unreadNotice(pane: Pane, call: ToolCall): Promise<string | false> {
  const asking = pane.board.getInbox({ ...pane.own, limit: 1 }, { ...call, timeoutMs: NOTICE_MS_MAX });
  // The tool has done its work, so this must not fail it.
  const { unread } = await asking.catch(() => ({ unread: 0 }));
  return unread > 0 && `Your inbox has ${unread} unread.`;
}
