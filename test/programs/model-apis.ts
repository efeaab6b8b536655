import { randomUUID } from "node:crypto";

const newId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;

/** Anthropic's Messages API, which Claude Code calls. */
export const messagesApi = {
  path: "/v1/messages",
  isConversation: (body) => body.tools?.length > 0,
  events(step, body) {
    const usage = { input_tokens: 10, output_tokens: 1 };
    const [block, delta] = step.tool
      ? [
          { type: "tool_use", id: newId("toolu"), name: step.tool, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(step.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: step.text },
        ];
    const message = {
      id: newId("msg"),
      type: "message",
      role: "assistant",
      model: body.model,
      content: [],
      usage,
    };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: step.tool ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

/** OpenAI's Responses API, which Codex calls. A step that calls an MCP tool also has its `namespace`. */
export const responsesApi = {
  path: "/v1/responses",
  isConversation: (body) => !body.text?.format,
  events(step) {
    const id = newId("resp");
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: itemOf(step) },
      {
        type: "response.completed",
        response: { id, usage: { input_tokens: 10, output_tokens: 1, total_tokens: 11 } },
      },
    ];
  },
};

function itemOf({ tool: name, namespace, input, text }) {
  const call = { call_id: newId("call"), namespace, name };
  if (typeof input === "string") return { type: "custom_tool_call", ...call, input };
  if (name) return { type: "function_call", ...call, arguments: JSON.stringify(input) };
  return { type: "message", id: newId("msg"), role: "assistant", content: [{ type: "output_text", text }] };
}
