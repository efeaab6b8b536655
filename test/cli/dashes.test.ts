import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { all, boardClient, bodies, say, startWithRoom } from "../client/support.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { commandsOf, postroom } from "./support.js";

test("chat send reads a dash as standard input, and can send any text that starts with one", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  const send = (...words) =>
    postroom(scope, ["chat", "send", "r", "--sender", "a", "--address", server.address, ...words], {
      input: "piped\n",
    });

  for (const words of [["-"], ["--text", "-"], ["--text=--json"], ["--", "-Very good"]]) await send(...words);
  const [option, twice] = await Promise.all([send("-Very good"), send("one", "--text", "two")]);

  expect(await bodies(chat)).toEqual(["piped\n", "-", "--json", "-Very good"]);
  expect(option).toMatchObject({ code: 1, stderr: expect.stringContaining("--text=TEXT") });
  expect(twice).toMatchObject({ code: 1, stderr: expect.stringContaining("give the text once") });
});

test("board post and reply read a dash as standard input", async ({ scope }) => {
  const server = await startService(scope, "board");
  const run = commandsOf(scope, "board", server);

  await run("post - --pane p --thread t", { input: "\ufeffroot\r\n" });
  await run("reply p/t - --pane q", { input: "reply\n" });
  await run("reply p/t --text - --pane q");

  const posts = await all(boardClient(scope, { address: server.address }).listPosts());
  expect(posts.map(({ text }) => text)).toEqual(["root", "reply", "-"]);
});

test("a dash in place of a file is a standard stream, and never a file of that name", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await chat.append(say("one"));
  const cwd = scope.tempDir();
  const run = (words) => commandsOf(scope, "chat", server)(words, { cwd });
  const input = "store_root|x\nroom_bytes_cliff|9999\nroom_msgs_cliff|77\nbody_bytes_max|99\n";

  const [plain, dash, conf, token] = await Promise.all([
    run("export r"),
    run("export r --out -"),
    postroom(scope, "conf check chat-store --conf -".split(" "), { cwd, input, fresh: true }),
    postroom(scope, "token new t --file -".split(" "), { cwd }),
  ]);

  expect(dash).toEqual(plain);
  expect(conf.stdout).toMatch(/room_msgs_cliff +77 +standard input:3/);
  expect(token).toMatchObject({ code: 1, stderr: expect.stringContaining("--file must name a file") });
  expect(readdirSync(cwd)).toEqual([]);
});
