import { describe, expect } from "vitest";
import { useStore } from "../chat/shared-store.js";
import { BACK_ENDS, exportText, filledRoom, importText, message } from "../chat/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { appendToEach, drain, groupNamed, messagesOf, openRooms, own, startWorker } from "./support.js";

const PAGE = 50;

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true, page_size_max: PAGE, page_size_default: PAGE });

  test("a group gets the history under its prefix, then rooms that are opened or imported later", async () => {
    const { here, there } = shared;
    await filledRoom(here, "later-old", 2);
    await filledRoom(here, "outside", 1);
    const worker = await startWorker(there, own("later")).caughtUp();
    expect(worker.messages()).toMatchObject([
      { seq: 1, kind: 1, sender: "alice", body: Buffer.from("1") },
      { seq: 2 },
    ]);

    await here.append(message("outside", "2"));
    await filledRoom(here, "later-new", 1);
    await importText(here, "later-copy", await exportText(here, "outside"));
    await expect
      .poll(() => worker.events().sort())
      .toEqual(["later-copy 1", "later-copy 2", "later-new 1", "later-old 1", "later-old 2"]);
    await worker.leave();
  });

  test("from_now skips the history once, when it creates the group", async () => {
    const { here, there } = shared;
    const request = { ...own("now"), fromNow: true };
    await filledRoom(here, "now-a", 3);
    await here.deleteMessage({ room: "now-a", seq: 1 });
    expect(await drain(there, request)).toEqual([]);
    await here.append(message("now-a", "4"));
    await filledRoom(here, "now-b", 1);
    expect(await drain(here, request)).toEqual(["now-a 4", "now-b 1"]);
  });

  test("a room's messages come once and in order while two replicas race to append", async () => {
    const { here, there } = shared;
    await filledRoom(here, "order-a", 3 * PAGE);
    const worker = startWorker(there, own("order"), { commits: true });
    const appendMany = async (chat) => {
      for (const _ of range(1, 10)) await appendToEach(chat, Array(10).fill("order-a"));
    };
    await Promise.all([here, there].map(appendMany));
    await expect.poll(() => worker.seqs()).toEqual(range(1, 3 * PAGE + 200));
    await worker.leave();
  });

  test("a group resumes after its last commit, which may end within a frame, and never moves back", async () => {
    const { here, there } = shared;
    await filledRoom(here, "resume-a", PAGE + 5);
    const worker = await startWorker(here, own("resume")).caughtUp();
    await worker.leave();
    const [first, second] = worker.frames;
    await there.commitPosition({ group: "resume", position: second.position, throughSeq: PAGE + 2 });
    await worker.commit(first);
    expect(await groupNamed(there, "resume")).toMatchObject({ prefix: "resume-", workers: 0, lag: 3 });
    expect(await drain(there, own("resume"))).toEqual(messagesOf(["resume-a"], PAGE + 3, PAGE + 5));
    expect(await drain(here, own("resume"))).toEqual([]);
  });

  test("deletes and erasures reach a worker live, and a group that was away, once each", async () => {
    const { here, there } = shared;
    const room = "gone-a";
    await filledRoom(here, room, 4);
    const worker = await startWorker(there, own("gone")).caughtUp();
    await here.deleteMessage({ room, seq: 1 });
    await here.eraseMessages({ room, seqs: [2] });
    await expect.poll(() => worker.deletedSeqs()).toEqual([1, 2]);
    await worker.commit();
    await worker.leave();

    await appendToEach(here, [room, room], "secret");
    await here.eraseMessages({ room, seqs: [3, 5] });
    expect(await drain(here, own("gone"))).toEqual(["gone-a deleted 3", "gone-a 5 (deleted)", "gone-a 6"]);
    expect(await drain(there, own("gone"))).toEqual([]);
  });

  test("a trim is told once, whether the group was ahead of it or behind", async () => {
    const { here, there } = shared;
    await filledRoom(here, "trim-ahead", 3);
    await filledRoom(here, "trim-behind", 1);
    await drain(there, own("trim"));
    await appendToEach(here, Array(3).fill("trim-behind"));
    await here.trimRoom({ room: "trim-ahead", throughSeq: 2 });
    await here.trimRoom({ room: "trim-behind", throughSeq: 3 });
    expect(await groupNamed(here, "trim")).toMatchObject({ lag: 1 });
    expect(await drain(there, own("trim"))).toEqual([
      "trim-ahead trimmed 2",
      "trim-behind trimmed 3",
      "trim-behind 4",
    ]);
    expect(await drain(here, own("trim"))).toEqual([]);
  });

  test("a room that is destroyed and opened again is not taken for the old one", async () => {
    const { here, there } = shared;
    const rooms = ["anew-longer", "anew-never", "anew-shorter"];
    for (const room of rooms) await filledRoom(here, room, 2);
    await drain(there, own("anew"));
    for (const room of rooms) await here.destroyRoom({ room });
    await filledRoom(here, "anew-longer", 3);
    await filledRoom(here, "anew-shorter", 1);
    expect(await drain(there, own("anew"))).toEqual([
      "anew-longer destroyed",
      ...messagesOf(["anew-longer"], 3, 5),
      "anew-never destroyed",
      "anew-shorter destroyed",
      "anew-shorter 3",
    ]);

    const worker = await startWorker(here, own("anew")).caughtUp();
    await there.destroyRoom({ room: "anew-shorter" });
    await filledRoom(there, "anew-shorter", 1);
    await expect.poll(() => worker.events()).toEqual(["anew-shorter destroyed", "anew-shorter 4"]);
    await worker.leave();
  });

  test("a group is told of a destroy even if its worker never committed what it was sent of the room", async () => {
    const { here, there } = shared;
    const rooms = ["unsure-gone", "unsure-reborn"];
    for (const room of rooms) await filledRoom(here, room, 2);
    await (await startWorker(there, own("unsure")).caughtUp()).leave();
    for (const room of rooms) await here.destroyRoom({ room });
    await filledRoom(here, "unsure-reborn", 1);

    expect(await drain(there, own("unsure"))).toEqual([
      "unsure-gone destroyed",
      "unsure-reborn destroyed",
      "unsure-reborn 3",
    ]);
    expect(await drain(there, own("unsure"))).toEqual([]);
    expect(await drain(there, { group: "younger", prefix: "unsure-" })).toEqual(["unsure-reborn 3"]);
  });

  test("a group is no member, and leaves its rooms and other groups as they were", async () => {
    const { here, there } = shared;
    const room = "quiet-a";
    await filledRoom(here, room, 2);
    const before = await exportText(here, room);
    await drain(there, own("quiet"));
    expect(await exportText(here, room)).toBe(before);
    expect((await here.listMembers({ room })).cursors).toEqual([]);
    expect((await here.listInbox({ member: "quiet" })).cursors).toEqual([]);
    expect(await drain(here, { ...own("quiet"), group: "quiet too" })).toEqual(messagesOf([room], 1, 2));
  });

  test("the list and the metrics show a group's lag and workers, also while it has none", async () => {
    const { here, there, service } = shared;
    const figures = () =>
      Promise.all(
        ["lag", "workers"].map((name) => service.metric(`postroom_chat_group_${name}{group="lag"}`)),
      );
    const rooms = await openRooms(here, "lag-", 5);
    await appendToEach(here, rooms);
    const worker = await startWorker(there, own("lag")).caughtUp();
    expect(await groupNamed(here, "lag")).toMatchObject({ workers: 1, lag: 5, lagIsPartial: false });
    await expect.poll(figures).toEqual([5, 1]);
    await worker.commit();
    await worker.leave();
    await appendToEach(there, rooms.slice(3));
    await expect.poll(figures).toEqual([2, 0]);

    const first = await here.listGroups({ pageSize: 1 });
    const rest = await there.listGroups({ pageToken: first.nextPageToken });
    const names = ({ groups }) => groups.map(({ name }) => name);
    expect([...names(first), ...names(rest)]).toEqual(names(await here.listGroups()).sort());
  });

  test("deleting a group ends its workers, and a new one of its name starts over", async () => {
    const { here, there } = shared;
    await filledRoom(here, "drop-a", 1);
    const worker = await startWorker(there, own("drop")).caughtUp();
    await worker.commit();
    await here.deleteGroup({ group: "drop" });
    const notFound = { reason: "GROUP_NOT_FOUND", metadata: { group: "drop" } };
    expect(await worker.ended).toMatchObject(notFound);
    await expect(worker.commit()).rejects.toMatchObject(notFound);
    await expect(there.deleteGroup({ group: "drop" })).rejects.toMatchObject(notFound);

    const next = await startWorker(there, own("drop")).caughtUp();
    expect(await worker.commit()).toEqual({ expired: true });
    expect([next.events(), (await groupNamed(here, "drop")).lag]).toEqual([["drop-a 1"], 1]);
    await next.leave();
  });

  test("a bad position, name or prefix is refused and moves nothing", async () => {
    const { here, there } = shared;
    await filledRoom(here, "bad-a", 2);
    await drain(here, { group: "__proto__ *.>", prefix: "bad-" });
    const worker = await startWorker(here, own("bad")).caughtUp();
    const { position } = worker.frames[0];
    const commits = [
      [{ position: Buffer.alloc(0) }, "position"],
      [{ position: position.subarray(1) }, "position"],
      [{ position: position.map((byte, at) => (at === 10 ? byte ^ 1 : byte)) }, "position"],
      [{ position, group: "__proto__ *.>" }, "position"],
      [{ position, throughSeq: 3 }, "through_seq"],
      [{ position, group: "" }, "group"],
    ];
    for (const [fields, field] of commits) {
      const refusal = await there.commitPosition({ group: "bad", ...fields }).catch((error) => error);
      expect(refusal).toMatchObject({ reason: "INVALID_FIELD", metadata: { field } });
    }
    const calls = [
      [{ group: "" }, "group"],
      [{ group: "line\nbreak" }, "group"],
      [{ group: "unmade", prefix: "line\nbreak" }, "prefix"],
      [{ group: "bad", prefix: "other-" }, "prefix"],
    ];
    for (const [request, field] of calls)
      expect(await startWorker(there, request).ended).toMatchObject({ metadata: { field } });
    expect(await groupNamed(there, "bad")).toMatchObject({ lag: 2, workers: 1 });
    expect(await groupNamed(there, "unmade")).toBeUndefined();
    await worker.leave();
  });
});
