import { Refusal } from "@postroom/shared/refusal";
import type { Post } from "../model/post.js";
import { type ListedThread, outlinesIn, threadsInView } from "../model/posts/listing.js";
import type { Outline } from "../model/posts/outline.js";
import { Pace } from "../session/pace.js";
import type { Session } from "../session/session.js";
import type { Query } from "./payload.js";

// The JSON is put together as text, because JSON.stringify cannot write a 64-bit ts as a number.

/** The newest threads in the view that a query asks for and `bytesMax` has room for, oldest first. */
export async function queryAnswer(
  session: Session,
  { since, limit }: Query,
  bytesMax: number,
): Promise<string> {
  const all = withDistinctKeys([...threadsInView(session.board.posts, true)]);
  const summary = summaryOf(session);
  const answerOf = (threads: readonly string[], filtered: number, withheld: number): string =>
    `{"threads":[${threads.join(",")}],${summary},"filtered":${filtered},"withheld":${withheld},"roster_reconciled":false}`;
  const room = bytesMax - Buffer.byteLength(answerOf([], all.length, all.length));
  if (room < 0)
    throw new Refusal("LIMIT_REACHED", "the roster alone passes the broker's max_payload; use gRPC");
  const wanted = since === undefined ? all : await threadsSince(session, all, since);
  const threads = await newestThatFit(session, wanted.slice(0, limit), room);
  return answerOf(threads.reverse(), all.length - wanted.length, wanted.length - threads.length);
}

/** Clients index threads by key. A standalone post gets "#" and its ordinal, with more "#" if a thread has that id. */
function withDistinctKeys(threads: ListedThread[]): ListedThread[] {
  const threadIds = new Set(threads.map(({ key }) => key));
  return threads.map((thread) => {
    if (thread.key !== "") return thread;
    let key = `#${thread.position}`;
    while (threadIds.has(key)) key = `#${key}`;
    return { ...thread, key };
  });
}

function summaryOf({ board, tallies: { duplicates, undecodable }, intakeLost }: Session): string {
  const roster = board.roster
    .list()
    .map(({ paneId, persona, ts }) => withTs({ pane_id: paneId, persona }, ts));
  const { threads, provisional, posts, evicted, unknownVersion } = board.posts.view.counts;
  const stats = {
    threads,
    provisional,
    posts,
    duplicates,
    evicted,
    unknown_version: unknownVersion,
    undecodable,
    intake_lost: intakeLost,
  };
  return `"roster":[${roster.join(",")}],"stats":${JSON.stringify(stats)}`;
}

async function threadsSince(
  session: Session,
  threads: ListedThread[],
  since: bigint,
): Promise<ListedThread[]> {
  const outlines = threads.map((thread) => [...outlinesIn(thread)]);
  const recent = new Set<number>();
  for await (const posts of session.posts.of(outlines.flat())) {
    for (const { ts, ordinal } of posts) if (ts >= since) recent.add(ordinal);
  }
  return threads.filter((_, place) => outlines[place]?.some(({ ordinal }) => recent.has(ordinal)));
}

/** A thread that could never fit is passed over, so that it does not hide all that came before it. */
async function newestThatFit(session: Session, threads: ListedThread[], room: number): Promise<string[]> {
  const pace = new Pace();
  const fitting: string[] = [];
  let left = room;
  for (const thread of threads) {
    if (pace.isDue) await pace.rest();
    const outlines = [...outlinesIn(thread)];
    if (outlines.reduce((sum, { bytes }) => sum + bytes, 0) > room) continue;
    const json = await threadJson(session, thread, outlines);
    const bytes = Buffer.byteLength(json) + ",".length;
    if (bytes > room) continue;
    if (bytes > left) break;
    left -= bytes;
    fitting.push(json);
  }
  return fitting;
}

async function threadJson(session: Session, thread: ListedThread, outlines: Outline[]): Promise<string> {
  const posts: Post[] = [];
  for await (const part of session.posts.of(outlines)) posts.push(...part);
  const root = posts[0]?.ordinal === thread.root?.ordinal ? posts.shift() : undefined;
  const replies = posts.map(postJson).join(",");
  return `{"key":${JSON.stringify(thread.key)},"root":${root ? postJson(root) : null},"replies":[${replies}],"provisional":${!root}}`;
}

function postJson(post: Post): string {
  const { v, paneId, persona, kind, text, threadId, ts, toPaneId, toPersona } = post;
  const ifSet = {
    reply_to: post.replyTo,
    answers: post.answers || undefined,
    cut_bytes: post.cutBytes || undefined,
  };
  const recipient = { to_pane_id: toPaneId, to_persona: toPersona };
  return withTs({ v, pane_id: paneId, persona, kind, text, thread_id: threadId, ...recipient, ...ifSet }, ts);
}

function withTs(fields: object, ts: bigint): string {
  return `${JSON.stringify(fields).slice(0, -1)},"ts":${ts}}`;
}
