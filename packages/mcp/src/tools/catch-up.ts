import type { Filter } from "@postroom/client";
import { addressOf, candidatesOf, groupCalled, panesCalled } from "@postroom/client/agent/names";
import { nameOf, quoteHistory, quoteName, quotePhrase, withNotice } from "@postroom/client/agent/quoting";
import { type Start, startOf } from "@postroom/client/agent/times";
import { z } from "zod";
import { numeric, postNumber, word } from "../arguments.js";
import type { Pane } from "../pane.js";
import { ToolError } from "../problems.js";
import type { ToolCall } from "../time-limits.js";
import { tool } from "../tool.js";

const POSTS_DEFAULT = 20;
const POSTS_MAX = 50;

export const catchUp = tool({
  name: "catch_up",
  description: "Read or search all posts: the newest, or those from since on.",
  input: {
    since: z
      .union([z.string(), z.number()])
      .optional()
      .describe("A post's number, a time such as 30m, or an ISO date."),
    before: postNumber.optional().describe("A post's number."),
    from: word.optional(),
    to: word.optional(),
    kind: word.optional(),
    text: word.optional().describe("Words to find."),
    limit: numeric(z.int().min(1)).optional().describe(`Up to ${POSTS_MAX}.`),
  },
  readOnly: true,
  async run(pane, { since = "", before, from, to, kind, text, limit: asked = POSTS_DEFAULT }, call) {
    const limit = Math.min(asked, POSTS_MAX);
    const { afterOrdinal, sinceMs } = requireStart(String(since).trim());
    const newestFirst = afterOrdinal === undefined && sinceMs === undefined;
    const filter = { kind, text, sinceMs, ...(await partiesFilter(pane, from, to, call)) };
    const range = { newestFirst, afterOrdinal, beforeOrdinal: before };
    const posts = await pane.posts({ ...range, filter, limit: limit + 1 }, call);
    const quoted = quoteHistory(posts.slice(0, limit), pane.id);
    const edge = posts[quoted.length - 1]?.ordinal;
    if (edge === undefined) return ["No posts match."];

    const leftOut = quoted.length < posts.length;
    const again = `call catch_up again with${from || to || kind || text ? " the same filters and" : ""}`;
    return [
      withNotice(`${quoted.length} shown, oldest first.`, posts, quoted.length),
      ...(newestFirst ? quoted.toReversed() : quoted),
      leftOut && newestFirst && `Earlier posts were left out: ${again} before=${edge}.`,
      leftOut &&
        !newestFirst &&
        `Later posts were left out: ${again} since=${edge}, or no since for the newest.`,
    ];
  },
});

function requireStart(since: string): Start {
  const start = since === "" ? {} : startOf(since, Date.now());
  if (start) return start;
  throw new ToolError(
    `since is ${quotePhrase(since, 40)}. Give a post's number, a time such as "30m" or "2h", or an ISO date and time.`,
  );
}

async function partiesFilter(pane: Pane, from = "", to = "", call: ToolCall): Promise<Filter> {
  const agents = from || to ? await pane.agents(call) : [];
  const party = (name: string): { id?: string; persona?: string } => {
    if (!name) return {};
    if (/^(me|you)$/i.test(name)) return { id: pane.id };
    if (groupCalled(name)) return { persona: groupCalled(name) };
    const found = panesCalled(agents, name);
    const address = addressOf(name, found);
    if (!address) throw new ToolError(`${quoteName(name)} could be ${candidatesOf(found, nameOf)}.`);
    return found.length === 1 ? { id: address.toPaneId } : { persona: address.toPersona };
  };
  const [author, recipient] = [party(from), party(to)];
  return { paneId: author.id, persona: author.persona, toPaneId: recipient.id, toPersona: recipient.persona };
}
