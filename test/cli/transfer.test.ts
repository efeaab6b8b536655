import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { all, proxyTo, say, startWithRoom } from "../client/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { commandsOf } from "./support.js";

async function startWithHistory(scope, room) {
  const { server, chat } = await startWithRoom(scope);
  await chat.openRoom({ room });
  await Promise.all(range(1, 40).map(() => chat.append(say(randomBytes(50_000), { room }))));
  return { server, chat, run: commandsOf(scope, "chat", server), cwd: scope.tempDir() };
}

test("a room exported to a folder imports as the same room, and a cut file as none", async ({ scope }) => {
  const { chat, run, cwd } = await startWithHistory(scope, "../x");
  const file = "chat_..%2Fx-plane.txt";

  expect((await run("export ../x --out .", { cwd })).stdout).toBe(`exported 40 messages to ${file}\n`);
  const input = readFileSync(join(cwd, file)).subarray(0, 1_000_000);
  const [whole, cut] = await Promise.all([
    run(`import copy ${file}`, { cwd }),
    run("import cut -", { input }),
  ]);

  expect(whole.stdout).toBe("imported 40 messages into copy\n");
  const [original, copy] = await Promise.all(["../x", "copy"].map((room) => all(chat.history({ room }))));
  expect(JSON.stringify(copy) === JSON.stringify(original)).toBe(true);
  expect(cut).toMatchObject({ code: 1, stderr: expect.stringMatching(/^INVALID_FIELD: .*line \d+/) });
  await expect(chat.getRoom({ room: "cut" })).rejects.toThrow("ROOM_NOT_FOUND");
});

test("export and import count the messages that a trimmed room still has", async ({ scope }) => {
  const { run, cwd } = await startWithHistory(scope, "other");
  const input = "meta:first\t9\nq:8\tm|9|1|1|a|\nq:n\t9\nmeta:bytes\t0\n";
  expect((await run("import trimmed -", { input })).stdout).toBe("imported 1 message into trimmed\n");
  expect((await run("export trimmed --out file", { cwd })).stdout).toBe("exported 1 message to file\n");
});

test("an export that is cut off leaves the earlier file as it was, and nothing beside it", async ({
  scope,
}) => {
  const { server, cwd } = await startWithHistory(scope, "big");
  const proxy = await proxyTo(scope, server);
  writeFileSync(join(cwd, "backup.txt"), "yesterday");

  proxy.cutAfter(3_000_000);
  const result = await commandsOf(scope, "chat", proxy)("export big --out backup.txt", { cwd });

  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("was cut off") });
  expect(readdirSync(cwd)).toEqual(["backup.txt"]);
  expect(readFileSync(join(cwd, "backup.txt"), "utf8")).toBe("yesterday");
});

test("an import whose source fails creates no room", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  async function* chunks() {
    for await (const { chunk } of chat.exportRoom({ room: "r" })) yield chunk;
    throw new Error("the disk went away");
  }

  await expect(chat.importRoom({ room: "copy", chunks: chunks() })).rejects.toThrow("the disk went away");
  await expect(chat.getRoom({ room: "copy" })).rejects.toThrow("ROOM_NOT_FOUND");
});
