// The lists that tell a person what needs them, and what happened.

import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import type { Handlers } from "@postroom/server/rpc/handlers";
import { type BoardConf, WIRE_OVERHEAD_BYTES } from "../conf.js";
import type { Agent } from "../model/agents/agent.js";
import { isAtRest, type Need, needsAmong, type Observed } from "../model/agents/needs.js";
import { Quota } from "../model/quota.js";
import { taskNeeds } from "../model/work/task-needs.js";
import { WorkView } from "../model/work/work-view.js";
import type { Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { matchingPosts } from "./pages.js";
import { needs, readFromRecord } from "./session-calls.js";
import { wireBytes, wirePost } from "./wire.js";
import { taskBytes, wireTask } from "./work-wire.js";

const TIME_DIGITS = 16;

export function attentionHandlers(
  conf: BoardConf,
  sessions: Sessions,
): Pick<Handlers<typeof wire.BoardService>, "listQuestions" | "listNeeds" | "listEvents"> {
  return {
    listQuestions: {
      access: needs("look"),
      handle: (request, call) =>
        readFromRecord(sessions, request, call, (session) =>
          questionsPage(conf, session, request, call.signal),
        ),
    },
    listNeeds: {
      access: needs("look"),
      handle: (request, call) =>
        readFromRecord(sessions, request, call, (session) => needsPage(conf, session, request)),
    },
    listEvents: {
      access: needs("look"),
      handle: (request, call) =>
        readFromRecord(sessions, request, call, (session) => eventsPage(conf, session, request)),
    },
  };
}

async function questionsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListQuestionsRequest,
  signal: AbortSignal,
): Promise<Init<typeof wire.ListQuestionsResponseSchema>> {
  const list = `questions ${session.name}`;
  const from = Number(pagePosition(list, request.pageToken) ?? 0);
  const { questions } = session.board;
  const ordinals = questions.open().flatMap(({ ordinal }) => (ordinal >= from ? ordinal : []));
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const { posts, stoppedAt } = await matchingPosts(session.posts.at(ordinals), () => true, quota, signal);
  return {
    questions: posts.map((post) => wirePost(post)),
    nextPageToken: stoppedAt === undefined ? "" : pageToken(list, String(stoppedAt)),
    forgotten: BigInt(questions.forgotten),
  };
}

async function needsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListNeedsRequest,
): Promise<Init<typeof wire.ListNeedsResponseSchema>> {
  const list = `needs ${session.name}`;
  const from = pagePosition(list, request.pageToken) ?? "";
  const { board } = session;
  const { agents, questions, tasks } = board;
  const nowMs = Date.now();
  const everyone = await withUnreadTimes(session, agents.list());
  const rest = needsAmong(everyone, questions, taskNeeds(board), nowMs, conf.silent_after_ms).filter(
    (need) => positionOf(need) >= from,
  );
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const page: Init<typeof wire.NeedSchema>[] = [];
  for (const need of rest) {
    const { key, kind, paneId, ordinal } = need;
    const [post] = ordinal > 0 ? ((await session.posts.at([ordinal]).next()).value ?? []) : [];
    if (ordinal > 0 && !post) continue;
    const [persona, text] = [agents.get(paneId)?.persona ?? post?.persona, post?.text ?? need.note];
    const bytes = Buffer.byteLength(key + paneId + persona + text) + WIRE_OVERHEAD_BYTES;
    const task = tasks.get(need.taskKey ?? "");
    const shownTask = task && wireTask(new WorkView(board), task, { brief: true });
    if (!quota.take(bytes + (post ? wireBytes(post) : 0) + (shownTask ? taskBytes(shownTask) : 0)))
      return { needs: page, nextPageToken: pageToken(list, positionOf(need)), nowMs: BigInt(nowMs) };
    page.push({
      key,
      kind,
      paneId,
      persona,
      text,
      sinceMs: BigInt(need.sinceMs),
      atPrompt: need.atPrompt,
      question: post && wirePost(post),
      task: shownTask,
      holdsBack: task && tasks.holdsBack(task),
    });
  }
  return { needs: page, nowMs: BigInt(nowMs) };
}

async function withUnreadTimes(session: Session, agents: readonly Agent[]): Promise<Observed[]> {
  const { inboxes } = session.board.posts.index;
  const oldest = agents.map((agent) => (isAtRest(agent) ? inboxes.first(agent, agent.readOrdinal, 1) : []));
  const arrivedMs = new Map<number | undefined, number>();
  for await (const posts of session.posts.at(new Set(oldest.flat())))
    for (const post of posts) arrivedMs.set(post.ordinal, post.arrivedMs);
  return agents.map((agent, place) => ({
    ...agent,
    lastSeenMs: session.lastSeenMs(agent),
    unreadSinceMs: arrivedMs.get(oldest[place]?.[0]),
  }));
}

/** It sorts as the needs do. */
function positionOf({ sinceMs, key }: Need): string {
  return `${String(sinceMs).padStart(TIME_DIGITS, "0")} ${key}`;
}

async function eventsPage(
  conf: BoardConf,
  { name, board, events }: Session,
  request: wire.ListEventsRequest,
): Promise<Init<typeof wire.ListEventsResponseSchema>> {
  const list = `events ${name}`;
  const resumed = pagePosition(list, request.pageToken);
  const first = resumed
    ? Number(resumed)
    : await events.firstSince(Number(request.sinceMs), board.eventCount);
  const incomplete = !resumed && first > 1 && !(await events.has(first - 1));
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const page: Init<typeof wire.EventSchema>[] = [];
  for await (const event of events.between(first, board.eventCount)) {
    if (
      !quota.take(
        Buffer.byteLength([event.paneId, event.persona, event.text, event.project, event.taskId].join("")) +
          WIRE_OVERHEAD_BYTES,
      )
    )
      return { events: page, nextPageToken: pageToken(list, String(event.number)), incomplete };
    page.push({ ...event, number: BigInt(event.number), atMs: BigInt(event.atMs) });
  }
  return { events: page, incomplete };
}
