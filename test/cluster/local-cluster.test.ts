import { BoardClient, ChatClient } from "@postroom/client";
import { expect } from "vitest";
import { Child } from "../support/child.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

test("the shipped cluster conf runs two replicas of each service, and an interrupt stops them all", async ({
  scope,
}) => {
  const args = ["--import", "tsx", "test/cluster/local-cluster.ts", "--free-ports", "--dir", scope.tempDir()];
  const script = new Child(scope, process.execPath, args, { cwd: repoRoot });
  scope.defer(() => script.kill("SIGINT"));
  await script.printed(/The cluster is ready/);
  const rows = [...script.stdout.matchAll(/^(\S+) +(\S+) +pid (\d+)$/gm)];
  const clientOf = (Client, name) => {
    const client = new Client({ address: rows.find((row) => row[1] === name)[2] });
    scope.defer(() => client.close());
    return client;
  };

  const chat = clientOf(ChatClient, "chat-store-1");
  await chat.openRoom({ room: "lobby" });
  await chat.append({ room: "lobby", kind: 1, sender: "alice", body: "hello" });
  expect(await clientOf(ChatClient, "chat-store-2").getRoom({ room: "lobby" })).toMatchObject({ headSeq: 1 });
  const post = { paneId: "p1", persona: "scout", kind: "note", text: "hello" };
  expect(await clientOf(BoardClient, "board-1").post(post)).toMatchObject({ durable: true });
  expect(await clientOf(BoardClient, "board-2").getStats()).toMatchObject({ posts: 1 });

  expect(await script.kill("SIGINT")).toBe(0);
  expect(rows).toHaveLength(7);
  for (const [, , , pid] of rows) expect(() => process.kill(Number(pid), 0)).toThrow("ESRCH");
});
