import { expect } from "vitest";
import { DURABLE_STORES } from "../board/support.js";
import { spawnPostroom } from "../cli/support.js";
import { all, boardClient, follow, proxyTo } from "../client/support.js";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { backlogOf, CHANGED, startRestorable } from "./support.js";

/** Each session is backed up at ordinal 1 and read to 3. It gets this many new posts after the restore. */
const NEW_POSTS = { shorter: 1, equal: 2, longer: 3 };
const SESSIONS = Object.keys(NEW_POSTS);

const texts = (events) => events.filter(({ type }) => type === "post").map(({ post }) => post.text);

test.for(DURABLE_STORES)(
  "on %s, readers of lost posts are told, and the others go on",
  async (store, { scope }) => {
    const { direct, proxy, newReader, backUp, restore } = await startRestorable(scope, "board", store, {
      page_size_default: 3,
    });
    const post = async (session, count, text, kind = "") => {
      for (const n of range(1, count))
        await direct.post({ session, paneId: "p", kind, text: `${text} ${n}` });
    };
    for (const session of SESSIONS) await post(session, 1, "kept", "wanted");
    await backUp();
    const board = newReader();
    const readers = [];
    for (const session of SESSIONS) {
      await post(session, 2, "lost");
      const watches = [board.watch({ session }), board.watch({ session, afterOrdinal: 3 })];
      const [events] = await Promise.all(watches.map(backlogOf));
      const filtered = follow(board.watch({ session, filter: { kind: "wanted" } }));
      await expect.poll(() => filtered.seen.at(-1)?.type).toBe("caught_up");
      await post(session, 1, "unread");
      const lists = [board.listPosts({ session }), board.listThreads({ session })];
      for (const list of lists) for (const _ of range(1, 3)) await list.next();
      const { ordinal, arrivedMs } = events.at(-1).post;
      readers.push({ session, loops: [...watches, ...lists], filtered, landmark: { ordinal, arrivedMs } });
    }
    const tail = spawnPostroom(scope, [
      "board",
      "tail",
      "-f",
      "--session",
      "longer",
      "--address",
      proxy.address,
    ]);
    await tail.printed(/unread/);
    proxy.cut();
    await restore();
    for (const session of SESSIONS) await post(session, NEW_POSTS[session], "new", "wanted");
    proxy.mend();

    for (const { session, loops, filtered, landmark } of readers) {
      const changed = { ...CHANGED, metadata: { session, head: String(1 + NEW_POSTS[session]) } };
      const stored = direct.watch({ session, afterOrdinal: 3, landmark });
      for (const { ended } of [...loops, stored].map(follow)) expect(await ended).toMatchObject(changed);
      const fresh = range(1, NEW_POSTS[session]).map((n) => `new ${n}`);
      await expect.poll(() => texts(filtered.seen)).toEqual(["kept 1", ...fresh]);
    }
    expect(await tail.exited).toBe(1);
    expect(tail.stderr).toMatch(/HISTORY_CHANGED: .*post 4 of the session "longer".*restored.*read it again/);
  },
);

test("a watch whose last post has expired goes on", async ({ scope }) => {
  const server = await startService(scope, "board", { retention_seconds: 1, sweep_ms: 100 });
  const proxy = await proxyTo(scope, server);
  const board = boardClient(scope, { address: server.address });
  await board.post({ paneId: "p", text: "old" });
  const { seen } = follow(boardClient(scope, { address: proxy.address }).watch());
  await expect.poll(() => texts(seen)).toEqual(["old"]);
  proxy.cut();
  await expect.poll(() => all(board.listPosts())).toEqual([]);
  await server.restart();
  proxy.mend();
  await expect.poll(() => seen.filter(({ type }) => type === "roster")).toHaveLength(2);
  await board.post({ paneId: "p", text: "new" });

  await expect.poll(() => texts(seen)).toEqual(["old", "new"]);
});
