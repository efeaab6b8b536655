import { expect } from "vitest";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { all, boardClient, chatClient, say, startWithRoom } from "./support.js";

/** Reads a list as a back end with no state would: a new call for each page, with only the token carried over. */
async function pagesOf(list) {
  const pages = [];
  let pageToken = "";
  do {
    const page = await list({ pageSize: 2, pageToken }).page();
    pages.push(page.items);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return pages;
}

/** The list has three items, and gives the same ones by pages, in a loop, and in a loop from a token. */
async function expectPaged(list, idOf = (item) => item) {
  const ids = (await all(list({}))).map(idOf);
  expect(ids).toHaveLength(3);
  expect((await pagesOf(list)).map((page) => page.map(idOf))).toEqual([ids.slice(0, 2), ids.slice(2)]);
  const { nextPageToken } = await list({ pageSize: 1 }).page();
  expect((await all(list({ pageSize: 1, pageToken: nextPageToken }))).map(idOf)).toEqual(ids.slice(1));
}

test("each of chat-store's lists gives page tokens", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  for (const name of ["a", "b", "c"]) {
    await chat.openRoom({ room: `team/${name}`, members: ["ann", "bob", "cy"] });
    await chat.append(say("hi", { room: `team/${name}`, sender: "ann" }));
    await chat.importGroup({ group: name, pieces: [{ prefix: "" }] });
  }
  const bob = chatClient(scope, { address: server.address }).as("bob");

  await expectPaged((page) => chat.listRooms({ prefix: "team/", ...page }));
  await expectPaged(
    (page) => chat.listGroups(page),
    ({ name }) => name,
  );
  await expectPaged((page) => bob.listMembers({ room: "team/a", ...page }));
  await expectPaged((page) => bob.listInbox(page));
  await expectPaged((page) => bob.listConversations({ prefix: "team/", unreadOnly: true, ...page }));
  await expect(bob.listInbox({ member: "ann" }).page()).rejects.toThrow("FORBIDDEN");
  await expect(chat.listRooms({ pageTokn: "x" }).page()).rejects.toThrow(/has no "pageTokn"/);
});

test("each of the board's lists gives page tokens", async ({ scope }) => {
  const board = boardClient(scope, { address: (await startService(scope, "board")).address });
  for (const paneId of ["a", "b", "c"]) {
    await board.startThread({ paneId, text: paneId });
    await board.setStatus({ paneId, state: "working" });
    await board.claim({ paneId, name: paneId });
  }
  for (const n of range(1, 5)) await board.post({ session: "five", paneId: "a", text: String(n) });
  await board.register({ session: "other", paneId: "a" });

  await expectPaged((page) => board.listThreads(page));
  await expectPaged(
    (page) => board.listAgents(page),
    ({ paneId }) => paneId,
  );
  await expectPaged(
    (page) => board.listClaims(page),
    ({ name }) => name,
  );
  await expectPaged((page) => board.listSessions(page));
  await expectPaged((page) => board.listPosts(page));
  await expectPaged((page) => board.listPosts({ session: "five", newestFirst: true, limit: 3, ...page }));

  const { nextPageToken } = await board.listPosts({ session: "five", pageSize: 1 }).page();
  const later = board.listPosts({ session: "five", afterOrdinal: 4, pageToken: nextPageToken });
  expect(await all(later)).toMatchObject([{ text: "5" }]);
  await expect(board.listPosts({ pageToken: "x" }).page()).rejects.toThrow("INVALID_FIELD");
});
