import { rmSync } from "node:fs";
import { join } from "node:path";
import { BoardClient, ChatClient } from "@postroom/client";
import { expect } from "vitest";
import { Child } from "../support/child.js";
import { serverDir } from "../support/postgres-programs.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

async function runCluster(scope, dir) {
  const args = ["--import", "tsx", "test/cluster/local-cluster.ts", "--free-ports", "--dir", dir];
  const script = new Child(scope, process.execPath, args, { cwd: repoRoot });
  scope.defer(() => script.kill("SIGINT"));
  await script.printed(/The cluster is ready/);
  const lines = script.stdout.matchAll(/^(?<name>\S+) +(?<address>\S+) +pid (?<pid>\d+) ?(?<role>\w*)$/gm);
  const rows = [...lines].map(({ groups }) => groups);
  const clientOf = (Client, wanted) => {
    const client = new Client({ address: rows.find(({ name }) => name === wanted).address });
    scope.defer(() => client.close());
    return client;
  };
  return { script, rows, clientOf };
}

test("the shipped cluster conf runs two replicas of each service, and an interrupt stops them all", async ({
  scope,
}) => {
  const { script, rows, clientOf } = await runCluster(scope, serverDir(scope));
  expect(rows.map(({ role }) => role).filter(Boolean)).toEqual(["primary", "standby", "standby"]);

  const chat = clientOf(ChatClient, "chat-store-1");
  await chat.openRoom({ room: "lobby" });
  await chat.append({ room: "lobby", kind: 1, sender: "alice", body: "hello" });
  expect(await clientOf(ChatClient, "chat-store-2").getRoom({ room: "lobby" })).toMatchObject({ headSeq: 1 });
  const post = { paneId: "p1", persona: "scout", kind: "note", text: "hello" };
  expect(await clientOf(BoardClient, "board-1").post(post)).toMatchObject({ durable: true });
  expect(await clientOf(BoardClient, "board-2").getStats()).toMatchObject({ posts: 1 });

  expect(await script.kill("SIGINT")).toBe(0);
  expect(rows).toHaveLength(10);
  for (const { pid } of rows) expect(() => process.kill(Number(pid), 0)).toThrow("ESRCH");
});

test("a second run keeps the rooms, and replaces a standby whose folder is gone", async ({ scope }) => {
  const dir = serverDir(scope);
  const first = await runCluster(scope, dir);
  await first.clientOf(ChatClient, "chat-store-1").openRoom({ room: "lobby" });
  await first.script.kill("SIGINT");
  rmSync(join(dir, "postgres", "3"), { recursive: true });

  const chat = (await runCluster(scope, dir)).clientOf(ChatClient, "chat-store-2");
  expect(await chat.append({ room: "lobby", kind: 1, sender: "alice", body: "hello" })).toMatchObject({
    seq: 1,
  });
});
