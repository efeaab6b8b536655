import { BoardService } from "@postroom/contracts/board";
import { expect } from "vitest";
import { storesToTest } from "../support/broker-use.js";
import { startNats } from "../support/nats-server.js";
import { startService } from "../support/service.js";
import { record, stockClient } from "../support/stock-client.js";

export const DURABLE_STORES = storesToTest("embedded", "jetstream");
export const STORES = storesToTest(...DURABLE_STORES, "none");
export const DURABLE_PART = `${BoardService.typeName}/durable`;
/** Short waits, so that a test does not sit through the shipped ones. */
const BRISK = { nats_retry_ms: 50, upkeep_ms: 50 };

export const textsOf = (posts) => posts.map(({ text }) => text);
export const ordinalsOf = (posts) => posts.map(({ ordinal }) => ordinal);

/** A real board process and a stock client of it, with shorthands for the default session. */
export async function startBoard(scope, rows = {}, options = {}) {
  const service = await startService(scope, "board", { ...BRISK, ...rows }, options);
  const client = stockClient(scope, BoardService, service.address);
  const post = (fields, session) => client.post({ session, post: { paneId: "w1", ...fields } });
  return {
    service,
    client,
    post,
    /** Posts "p<n>" for each n, with n as its ts, in that order. */
    postMany: (numbers, fields = {}) =>
      Promise.all(numbers.map((n) => post({ text: `p${n}`, ts: BigInt(n), ...fields }))),
    stats: async (session) => (await client.getStats({ session })).stats,
    panes: async () => (await client.getRoster()).roster.map(({ paneId }) => paneId),
    threads: (request = {}) => allThreads(client, request),
    posts: (request = {}) => allPosts(client, request),
    watch: (request = {}) => watching(client.watch(request)),
    healthIs: (status) => expect.poll(() => client.health()).toBe(status),
  };
}

/** A board on the named store, with a broker of its own if the store needs one. */
export async function startBoardOn(scope, store, rows = {}) {
  if (store !== "jetstream") return startBoard(scope, { store, ...rows });
  const nats = await startNats(scope, { sync: false });
  return { nats, ...(await startBoard(scope, { store, nats_url: nats.url, ...rows })) };
}

export function watching(stream) {
  const watcher = record(stream);
  const posts = () => watcher.frames.flatMap((frame) => frame.posts);
  return {
    ...watcher,
    posts,
    gaps: () => watcher.frames.flatMap(({ gap }) => (gap ? [[gap.fromOrdinal, gap.toOrdinal]] : [])),
    caughtUp: () => expect.poll(() => watcher.frames.some((frame) => frame.caughtUp)).toBe(true),
    reaches: (ordinal) => expect.poll(() => posts().at(-1)?.ordinal).toBe(ordinal),
  };
}

/** Publishes as an agent does: fire and forget. */
export function publish(connection, verb, body, session = "default") {
  connection.publish(`${session}.board.${verb}`, JSON.stringify(body));
}

/** A thread as [root, ...replies], each by its text. */
export function outline({ root, replies }) {
  return [root?.text, ...textsOf(replies)];
}

async function allThreads(client, request) {
  const threads = [];
  for (let pageToken = ""; ; ) {
    const page = await client.listThreads({ pageSize: 1000, ...request, pageToken });
    threads.push(...page.threads);
    pageToken = page.nextPageToken;
    if (!pageToken) return threads;
  }
}

async function allPosts(client, request) {
  const posts = [];
  for (let hasMore = true; hasMore; ) {
    const page = await client.listPosts({
      limit: 1000,
      ...request,
      afterOrdinal: BigInt(posts.at(-1)?.ordinal ?? 0),
    });
    posts.push(...page.posts);
    hasMore = page.hasMore;
  }
  return posts;
}
