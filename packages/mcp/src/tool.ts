import type { McpServer, StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { briefingOf } from "@postroom/client/agent/briefing";
import { SUBAGENT_MARK } from "@postroom/client/agent/identity";
import type { z } from "zod";
import { fields } from "./arguments.js";
import { callerOf } from "./callers.js";
import type { Pane } from "./pane.js";
import type { Panes } from "./panes.js";
import { explain } from "./problems.js";
import { type ToolCall, within } from "./time-limits.js";

/** The lines of a result. Those that are false or empty are dropped. */
export type Lines = ReadonlyArray<string | false | undefined>;

interface ToolDefinition<Shape extends z.ZodRawShape> {
  readonly name: string;
  readonly description: string;
  readonly input: Shape;
  readonly readOnly?: boolean;
  /** Its own result says what is unread. */
  readonly showsInbox?: boolean;
  /** Its own result says which tasks the pane holds. */
  readonly showsTasks?: boolean;
  run(pane: Pane, input: z.output<z.ZodObject<Shape>>, call: ToolCall): Promise<Lines>;
}

/** A client gives up on a call after 60 s. */
const CALL_MS_MAX = 57_000;
/** Claude Code would otherwise keep the tools out of sight until the model searched for them. */
const LOADED_AT_ONCE = { "anthropic/alwaysLoad": true };
/** Keywords that every agent would pay for in context. The check of a call enforces them, and explains itself. */
const UNLISTED = new Set(["$schema", "additionalProperties", "minimum", "exclusiveMinimum", "maximum"]);

/** Gives the function that adds the tool to a server. Whatever the tool throws becomes a tool error. */
export function tool<Shape extends z.ZodRawShape>({
  name,
  description,
  input,
  readOnly = false,
  showsInbox = false,
  showsTasks = false,
  run,
}: ToolDefinition<Shape>): (server: McpServer, panes: Panes) => void {
  const inputSchema = withMark(fields(name, input));
  // Codex asks for no approval of a tool that destroys nothing and stays in a closed world.
  const annotations = { readOnlyHint: readOnly, destructiveHint: false, openWorldHint: false };
  const config = { description, inputSchema, annotations, _meta: LOADED_AT_ONCE };

  return (server, panes) => {
    server.registerTool(name, config, async ({ given, mark }, { mcpReq }) => {
      try {
        const lines = await within(CALL_MS_MAX, mcpReq.signal, async (call) => {
          const pane = await panes.of(callerOf(panes.starter, mcpReq._meta, mark), readOnly, call);
          return [...(await run(pane, given, call)), !showsInbox && reminderFor(pane, showsTasks)];
        });
        return { content: [{ type: "text", text: lines.filter(Boolean).join("\n") }] };
      } catch (error) {
        return { content: [{ type: "text", text: explain(error, panes.link.session) }], isError: true };
      }
    });
  };
}

/** Sets the subagent's mark aside before the arguments are checked, so that no model is shown it. */
function withMark<Given>(
  schema: z.ZodType<Given> & StandardSchemaWithJSON<unknown, Given>,
): StandardSchemaWithJSON<unknown, { given: Given; mark: unknown }> {
  const { version, vendor, jsonSchema: whole } = schema["~standard"];
  const input: typeof whole.input = (options) =>
    JSON.parse(JSON.stringify(whole.input(options), (key, value) => (UNLISTED.has(key) ? undefined : value)));
  const jsonSchema = { ...whole, input };
  const validate = (value: unknown) => {
    const { [SUBAGENT_MARK]: mark, ...rest } = value as Record<string, unknown>;
    const { data, error } = schema.safeParse(rest);
    return error ? { issues: error.issues } : { value: { given: data, mark } };
  };
  return { "~standard": { version, vendor, jsonSchema, validate } };
}

/** An agent without hooks has no other way to learn of a post, or of the work that it has come back to. */
function reminderFor({ seen, isSubagent }: Pane, showsTasks: boolean): string | false {
  if (!seen?.agent || isSubagent) return false;
  const { agent, claims, arrived } = seen;
  const tasks = showsTasks ? [] : seen.tasks;
  if (arrived && tasks.length + claims.length + agent.questionOrdinals.length > 0)
    return `Before this call:\n${briefingOf({ agent, claims, tasks })}`;
  return agent.unread > 0 && `Your inbox has ${agent.unread} unread.`;
}
