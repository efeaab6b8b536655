import { join } from "node:path";
import { describe, expect } from "vitest";
import { BACK_ENDS, exportText, filledRoom, importText, message, startChat } from "../chat/support.js";
import { commandsOf } from "../cli/support.js";
import { brief, chatClient, follow, proxyTo } from "../client/support.js";
import { PATIENT } from "../cluster/support.js";
import { test } from "../support/test.js";
import { appendToEach, drain, groupNamed, loseStore, startWorker } from "./support.js";

const INDEX = { group: "index" };
const PUSH = { group: "push", fromNow: true };

async function startStore(scope, store) {
  const running = await startChat(scope, store, { ...PATIENT, allow_erase: true });
  const folder = join(scope.tempDir(), "backup");
  const run = async (words) =>
    expect(await commandsOf(scope, "chat", running.service)(words)).toMatchObject({ code: 0 });
  return {
    ...running,
    backUp: () => run(`backup ${folder}`),
    restore: (flags = "") => run(`restore ${folder} ${flags}`.trim()),
    startEmpty: () => loseStore(running).then(() => running.service.start()),
  };
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("each group is told once where each restored room ends, and is sent only what it was owed", async ({
    scope,
  }) => {
    const { chat, service, backUp, startEmpty, restore } = await startStore(scope, store);
    await chat.openRoom({ room: "empty" });
    for (const room of ["owed", "read"]) await filledRoom(chat, room, 1);
    for (const group of [INDEX, PUSH]) await drain(chat, group);
    await chat.append(message("owed", "2"));
    await filledRoom(chat, "unread", 1);
    await backUp();
    await appendToEach(chat, ["empty", "read", "read"]);
    await drain(chat, INDEX);

    await startEmpty();
    await restore();
    await appendToEach(chat, ["read", "read", "read"]);

    for (const group of [INDEX, PUSH]) {
      expect(await drain(chat, group)).toEqual([
        "empty rewound 0",
        "owed rewound 2",
        "owed 2",
        "read rewound 1",
        "read 2",
        "read 3",
        "read 4",
        "unread rewound 1",
        "unread 1",
      ]);
    }
    await service.restart("SIGTERM");
    await restore();
    await appendToEach(chat, ["empty"]);
    for (const group of [INDEX, PUSH]) expect(await drain(chat, group)).toEqual(["empty 1"]);
    expect(await drain(chat, { group: "later", prefix: "unread" })).toEqual(["unread 1"]);
  });

  test("a restore takes the place of groups that workers made anew, and no history is pushed", async ({
    scope,
  }) => {
    const { chat, backUp, startEmpty, restore } = await startStore(scope, store);
    await filledRoom(chat, "old", 2);
    for (const group of [INDEX, PUSH]) await drain(chat, group);
    await chat.append(message("old", "owed"));
    await backUp();
    const { createdMs } = await groupNamed(chat, "push");

    await startEmpty();
    await filledRoom(chat, "fresh", 0);
    const anew = await Promise.all([INDEX, PUSH].map((group) => startWorker(chat, group).caughtUp()));
    const stranger = await startWorker(chat, { group: "not in the backup", fromNow: true }).caughtUp();
    await chat.append(message("fresh", "handled before the restore"));
    for (const worker of anew) {
      await expect.poll(worker.events).toEqual(["fresh 1"]);
      await worker.commit();
    }
    await restore();

    for (const worker of anew) {
      expect(await worker.ended).toMatchObject({ code: 14 });
      expect(worker.messages("old").filter(({ seq }) => seq < 3)).toEqual([]);
    }
    for (const group of [INDEX, PUSH]) expect(await drain(chat, group)).toEqual(["old rewound 3", "old 3"]);
    expect(await groupNamed(chat, "push")).toMatchObject({ createdMs });
    await chat.append(message("old", "new"));
    await expect.poll(stranger.events).toEqual(["fresh 1", "old rewound 3", "old 4"]);
  });

  test("a room that is restored onto a live store is rewound, or sent anew to an index that dropped it", async ({
    scope,
  }) => {
    const { chat, backUp, restore } = await startStore(scope, store);
    const told = [INDEX, PUSH];
    const away = told.map((request) => ({ ...request, group: `${request.group} away` }));
    for (const group of [...told, ...away]) await drain(chat, group);
    await filledRoom(chat, "other", 1);
    await filledRoom(chat, "r", 2);
    await backUp();
    await appendToEach(chat, ["other", "r"]);
    for (const group of [...told, ...away]) await drain(chat, group);
    const unsure = { group: "told, but did not commit" };
    await drain(chat, unsure);
    await chat.destroyRoom({ room: "r" });
    await (await startWorker(chat, unsure).caughtUp()).leave();
    for (const group of told) expect(await drain(chat, group)).toEqual(["r destroyed"]);

    await restore("--bring-back r");
    await chat.append(message("r", "new"));

    expect(await groupNamed(chat, "push")).toMatchObject({ lag: 1 });
    expect(await drain(chat, INDEX)).toEqual(["r rewound 2", "r 1", "r 2", "r 3"]);
    expect(await drain(chat, unsure)).toEqual(["r destroyed", "r rewound 2", "r 1", "r 2", "r 3"]);
    for (const group of [PUSH, ...away]) expect(await drain(chat, group)).toEqual(["r rewound 2", "r 3"]);
  });

  test("a from_now group is not sent an imported room's history, also after a restore", async ({ scope }) => {
    const { chat, backUp, startEmpty, restore } = await startStore(scope, store);
    await drain(chat, PUSH);
    await filledRoom(chat, "r", 2);
    await importText(chat, "copy", await exportText(chat, "r"));
    expect(await drain(chat, PUSH)).toEqual(["r 1", "r 2"]);
    await backUp();

    await startEmpty();
    await restore();

    expect(await drain(chat, PUSH)).toEqual(["copy rewound 2", "r rewound 2"]);
  });

  test("the client's loop waits for its group through a lost store, and never makes it anew", async ({
    scope,
  }) => {
    const { chat, service, backUp, startEmpty, restore } = await startStore(scope, store);
    const failures = [];
    const client = chatClient(scope, {
      address: service.address,
      onRetry: ({ reason }) => failures.push(reason),
    });
    await filledRoom(chat, "r", 2);
    const { seen } = follow(client.consume(PUSH));
    await expect.poll(() => brief(seen)).toEqual(["caught_up"]);
    await backUp();

    await startEmpty();
    await expect.poll(() => failures, { timeout: 20_000 }).toContain("GROUP_NOT_FOUND");
    expect((await chat.listGroups()).groups).toEqual([]);
    await restore();
    await chat.append(message("r", "new"));

    await expect.poll(() => brief(seen)).toEqual(["caught_up", "rewound r", "message r 3"]);
    expect(seen[1]).toEqual({ type: "rewound", room: "r", toSeq: 2 });
  });
});

test("a loop that reconnects ends if its group was deleted, or is not restored in time", async ({
  scope,
}) => {
  const { chat, service, startEmpty } = await startStore(scope, "embedded");
  const proxy = await proxyTo(scope, service);
  const client = chatClient(scope, { address: proxy.address });
  const deleted = follow(client.consume({ group: "deleted" }));
  await expect.poll(() => brief(deleted.seen)).toEqual(["caught_up"]);
  proxy.cut();
  await chat.deleteGroup({ group: "deleted" });
  proxy.mend();
  expect(await deleted.ended).toMatchObject({ reason: "GROUP_NOT_FOUND", metadata: { deleted: "true" } });

  const lost = follow(client.consume({ group: "lost" }, { restoreWaitMs: 100 }));
  await expect.poll(() => brief(lost.seen)).toEqual(["caught_up"]);
  await startEmpty();
  expect(await lost.ended).toMatchObject({ reason: "GROUP_NOT_FOUND" });
  expect((await chat.listGroups()).groups).toEqual([]);
});
