import { expect } from "vitest";
import { all, chatClient, say } from "../client/support.js";
import { test } from "../support/test.js";
import { startGuarded } from "./support.js";

const GRANTS = { root: ["admin"], team: ["admin", "a-"] };

test("erasure reaches only a token's rooms, and is logged with its name and no content", async ({
  scope,
}) => {
  const { server, address, tokens } = await startGuarded(scope, "chat-store", GRANTS, { allow_erase: true });
  const [root, team] = Object.values(tokens).map((token) => chatClient(scope, { address, token }));
  const member = "secret name";
  for (const room of ["a-1", "b-1"]) {
    await root.openRoom({ room });
    await root.joinRoom({ room, member });
    for (const n of [1, 2])
      await root.append(say("secret body", { room, sender: member, idempotencyKey: `secret key ${n}` }));
  }

  expect(await team.eraseMember({ member })).toMatchObject({ searchedRooms: 1, erasedCount: 2 });
  expect(await all(root.listInbox({ member }))).toMatchObject([{ room: "b-1", unread: 2 }]);
  await root.eraseMessages({ room: "b-1", seqs: [2], dryRun: true });
  await root.eraseMessages({ room: "b-1", seqs: [2] });
  await root.trimRoom({ room: "b-1", throughSeq: 1 });
  await team.destroyRoom({ room: "a-1" });

  await server.child.printed(/destroyed a room.*\n/);
  expect(server.logs.filter(({ token }) => token)).toMatchObject([
    { msg: "began to erase a member", token: "team" },
    { msg: "erased a member", token: "team", rooms: 1, messages: 2 },
    { msg: "erased messages", token: "root", room: "b-1", messages: 1 },
    { msg: "trimmed a room", token: "root", room: "b-1", messages: 1 },
    { msg: "destroyed a room", token: "team", room: "a-1", messages: 2 },
  ]);
  expect(server.child.stdout + server.child.stderr).not.toContain("secret");
});

test("as shipped, not even an admin can erase", async ({ scope }) => {
  const { address, tokens } = await startGuarded(scope, "chat-store", GRANTS);
  const root = chatClient(scope, { address, token: tokens.root });
  const room = "r";
  await root.openRoom({ room });
  await root.append(say("stays"));

  const outcomes = await Promise.allSettled([
    root.eraseMessages({ room, seqs: [1] }),
    root.eraseMember({ member: "alice" }),
    root.trimRoom({ room, throughSeq: 1 }),
    root.destroyRoom({ room }),
    root.updateRoom({ room, retentionMs: 1 }),
    root.openRoom({ room: "new", retentionMs: 1 }),
  ]);
  for (const { reason } of outcomes)
    expect(reason).toMatchObject({ reason: "ERASE_DISABLED", metadata: { row: "allow_erase" } });
  expect(await all(root.history({ room }))).toMatchObject([{ sender: "alice", deleted: false }]);
});
