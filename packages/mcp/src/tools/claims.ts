import { nameOf, quotePhrase } from "@postroom/client/agent/quoting";
import { spanOf } from "@postroom/client/agent/times";
import { isRefusal } from "@postroom/shared/refusal";
import { z } from "zod";
import { numeric, word } from "../arguments.js";
import { ToolError } from "../problems.js";
import { tool } from "../tool.js";

const NAME_CHARS_MAX = 200;
/** The most that the request can carry. The board has a lower limit of its own. */
const TTL_SECONDS_MAX = 4_000_000;

export const claim = tool({
  name: "claim",
  description:
    "Take a task or file for yourself before you work on it, so that no other agent does. Fails, naming the holder, " +
    "if another has it. A claim runs out: claim it again to renew it, and release it when you are done.",
  input: {
    name: word
      .min(1)
      .describe("The task, or the file's path from the project's root. Names must match exactly."),
    ttl_seconds: numeric(z.number().positive().max(TTL_SECONDS_MAX))
      .optional()
      .describe("How long to hold it. The board has a default."),
  },
  async run(pane, { name, ttl_seconds = 0 }, call) {
    const request = { ...pane.own, name, ttlMs: Math.ceil(ttl_seconds * 1000) };
    const { expiresMs } = await pane.board.claim(request, call).catch((error) => {
      throw namingHolder(error, "Do not work on it. Take other work, or post to the holder.");
    });
    const span = spanOf(expiresMs - Date.now());
    return [`You hold ${quotePhrase(name, NAME_CHARS_MAX)} for ${span}. Claim it again to renew it.`];
  },
});

export const release = tool({
  name: "release",
  description: "Give up a claim of yours, so that another agent can take it.",
  input: { name: word.min(1).describe("The name that you claimed.") },
  async run(pane, { name }, call) {
    const { released } = await pane.board.release({ ...pane.own, name }, call).catch((error) => {
      throw namingHolder(error, "Only its holder can release it, so leave it alone.");
    });
    const quoted = quotePhrase(name, NAME_CHARS_MAX);
    return [
      released
        ? `Released ${quoted}.`
        : `You held no claim on ${quoted}; it may have run out. Nobody holds it.`,
    ];
  },
});

/** Turns CLAIM_HELD into words for a model, and gives any other error back. */
function namingHolder(error: unknown, advice: string): unknown {
  if (!isRefusal(error, "CLAIM_HELD")) return error;
  const { name = "", holder = "", persona = "", expires_ms } = error.metadata;
  const by = nameOf({ paneId: holder, persona });
  const span = spanOf(Number(expires_ms) - Date.now());
  return new ToolError(`${quotePhrase(name, NAME_CHARS_MAX)} is held by ${by} for ${span} more. ${advice}`);
}
