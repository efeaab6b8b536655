import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { BoardService } from "@postroom/contracts/board";
import { mintToken } from "@postroom/server/access/token-file";
import { expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { record, stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { startBoard } from "./support.js";

const WRITES = [
  "post",
  "register",
  "retainRoster",
  "setStatus",
  "markRead",
  "claim",
  "release",
  "report",
  "awaitWake",
  "addTasks",
  "takeTask",
  "updateTask",
];
const ADMINS = ["deleteSession", "exportSession"];

test("each RPC needs its level, and a token that covers its session", async ({ scope }) => {
  const tokens = [mintToken("reader", "look", ["team-"]), mintToken("writer", "write", [])];
  const auth_tokens_file = join(scope.tempDir(), "tokens");
  writeFileSync(auth_tokens_file, tokens.map(({ line }) => line).join("\n"));
  const { service, client: stranger } = await startBoard(scope, { auth_tokens_file });
  const [reader, writer] = tokens.map(({ token }) =>
    stockClient(scope, BoardService, service.address, { token }),
  );
  const request = { post: { threadId: "t" }, paneId: "w1", key: "t", afterOrdinal: 99n };
  /** The reason it is refused access for, if any. A read past the end keeps a watch from running on. */
  const reasonOf = async (client, { localName, methodKind }, session) => {
    const call = client[localName]({ ...request, session });
    const { reason } = await (methodKind === "unary" ? call.catch((error) => error) : record(call).ended);
    return ["FORBIDDEN", "UNAUTHENTICATED"].includes(reason) ? reason : undefined;
  };

  for (const method of BoardService.methods.filter(
    ({ name }) => !["ListSessions", "ImportSession"].includes(name),
  )) {
    const reasons = [
      await reasonOf(writer, method, "team-a"),
      await reasonOf(writer, method, ""),
      await reasonOf(reader, method, "team-a"),
      await reasonOf(reader, method, ""),
      await reasonOf(stranger, method, "team-a"),
    ];
    const asWriter = ADMINS.includes(method.localName) ? "FORBIDDEN" : undefined;
    const asReader = WRITES.includes(method.localName) ? "FORBIDDEN" : asWriter;
    expect(reasons, method.name).toEqual([asWriter, asWriter, asReader, "FORBIDDEN", "UNAUTHENTICATED"]);
  }
  expect((await writer.listSessions()).sessions).toEqual(["default", "team-a"]);
  expect(await reader.listSessions({ pageSize: 1 })).toEqual({ sessions: ["team-a"], nextPageToken: "" });
});

test("only a token that may write has a pane seen by asking for its inbox", async ({ scope }) => {
  const grants = { look: ["look"], read: ["read"], write: ["write"] };
  const { address, tokens } = await startGuarded(scope, "board", grants);
  const [look, read, write] = Object.keys(grants).map((name) =>
    stockClient(scope, BoardService, address, { token: tokens[name] }),
  );
  const seenAfter = async (client) => {
    await client.getInbox({ paneId: "w1" });
    return (await look.listAgents()).agents[0].lastSeenMs;
  };
  await write.setStatus({ paneId: "w1", state: "working" });
  const [{ lastSeenMs }] = (await look.listAgents()).agents;
  await expect.poll(Date.now).toBeGreaterThan(lastSeenMs);

  expect([await seenAfter(look), await seenAfter(read)]).toEqual([lastSeenMs, lastSeenMs]);
  expect(await seenAfter(write)).toBeGreaterThan(lastSeenMs);
});
