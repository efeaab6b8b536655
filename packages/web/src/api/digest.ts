import type { BoardClient, Need } from "@postroom/client";
import { digestOf, type Exchange, type TaskNews } from "@postroom/client/agent/digest";
import type { Happening } from "@postroom/client/agent/history";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import { inSession } from "../protocol/common.js";
import type { Digest, DigestCalls, News, Part } from "../protocol/digest.js";
import { checked, type Handlers } from "./handler.js";

/** More than the page shows, so that it can tell a text that goes on. */
const TEXT_CHARS_MAX = 400;
const STUCK_KINDS = ["died", "blocked", "silent", "unread"];
const EXPIRED: Happening = { atMs: 0, paneId: "", persona: "An expired question", text: "", ordinal: 0 };

const period = inSession.extend({ sinceMs: z.int().nonnegative(), limit: z.int().positive() });

export function digestCalls(conf: WebConf): Handlers<BoardClient, DigestCalls> {
  return { digest: checked(period, (board, request) => digest(board, request, conf.list_items_max)) };
}

async function digest(
  board: BoardClient,
  request: z.infer<typeof period>,
  itemsMax: number,
): Promise<Digest> {
  const { session, sinceMs } = request;
  const limit = Math.min(request.limit, itemsMax);
  const found = await digestOf({ board, session, call: {} }, sinceMs, limit);
  const { counts, needs, died, blocked, done, forHuman, questions, claims } = found;
  const part = <Item>(items: readonly Item[], newsOf: (item: Item) => News, total = items.length): Part => ({
    total,
    items: items.slice(0, limit).map((item) => newsOf(item)),
  });
  const isStuck = ({ kind }: Need): boolean => STUCK_KINDS.includes(kind);
  const tasks = found.tasks.toReversed();
  const happened = counts.posts + died.total + blocked.total + done.total + tasks.length;
  return {
    sinceMs,
    nowMs: found.nowMs,
    posts: counts.posts,
    quiet: happened === 0 && needs.every((need) => need.sinceMs < sinceMs),
    taskCounts: found.taskCounts,
    projects: found.taskProjects.slice(0, itemsMax),
    itemsMax,
    missing: found.missing,
    parts: {
      died: part(
        died.items.toReversed(),
        (death) => news(death, death.cameBack ? "is back" : "died"),
        died.total,
      ),
      stuck: part(needs.filter(isStuck), needNews),
      blocked: part(
        blocked.items,
        ({ longest, persona, ongoing, times, totalMs }) => ({
          ...news({ ...longest, persona }, ongoing ? "still blocked" : ""),
          blocked: { times, totalMs },
        }),
        blocked.total,
      ),
      waiting: part(
        needs.filter((need) => !isStuck(need)),
        needNews,
      ),
      forHuman: part(forHuman.items.toReversed(), news, forHuman.total),
      tasksMoved: part(
        tasks.filter(({ state }) => state !== "done"),
        taskNews,
      ),
      questions: part(questions.items.toReversed(), exchangeNews, questions.total),
      claims: part(
        claims.items,
        (claim) => news({ ...claim, atMs: claim.claimedMs, text: claim.name, ordinal: 0 }),
        claims.total,
      ),
      tasksDone: part(
        tasks.filter(({ state }) => state === "done"),
        taskNews,
      ),
      done: part(done.items.toReversed(), news, done.total),
    },
  };
}

function news({ atMs, paneId, persona, text, ordinal }: Happening, status = ""): News {
  return { atMs, paneId, persona, text: text.trim().slice(0, TEXT_CHARS_MAX), ordinal, status };
}

function taskNews(task: TaskNews): News {
  return { ...news(task, task.state), task: refOf(task) };
}

function needNews(need: Need): News {
  const { kind, sinceMs, question, atPrompt, task } = need;
  const happening = { ...need, atMs: sinceMs, ordinal: question?.ordinal ?? 0 };
  return { ...news(happening, atPrompt ? "at a prompt" : kind), task: task && refOf(task) };
}

function exchangeNews({ question = EXPIRED, answer, open }: Exchange): News {
  return {
    ...news(question, answer ? "answered" : open ? "open" : "closed"),
    answer: answer && news(answer),
  };
}

function refOf({ id, title, project }: NonNullable<News["task"]>): News["task"] {
  return { id, title, project };
}
