import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { say, startWithRoom } from "../client/support.js";
import { test } from "../support/test.js";
import { commandsOf, jsonLines, postroom } from "./support.js";

test("rooms with the longest names each export to a file of their own, the same one each time", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  const cwd = scope.tempDir();
  const run = (words) => commandsOf(scope, "chat", server)(words, { cwd });
  const rooms = ["a".repeat(240), `${"語".repeat(84)}一`, `${"語".repeat(84)}二`, "/.".repeat(128)];
  for (const room of rooms) {
    await chat.openRoom({ room });
    await chat.append(say("x", { room }));
  }

  const results = await Promise.all([...rooms, rooms[1]].map((room) => run(`export ${room} --out . --json`)));

  const files = results.map((result) => jsonLines(result)[0]?.file);
  expect(files[0]).toBe(`chat_${rooms[0]}-plane.txt`);
  expect(files[1]).toMatch(/^chat_語{20}\+[0-9a-f]{32}-plane\.txt$/);
  expect(readdirSync(cwd).sort()).toEqual(files.slice(0, 4).sort());
  expect((await run(`import copy ${files[1]}`)).stdout).toBe("imported 1 message into copy\n");
});

test("a file that cannot be used is named, with the cause in words", async ({ scope }) => {
  const { server } = await startWithRoom(scope);
  const cwd = scope.tempDir();
  writeFileSync(join(cwd, "file"), "");
  const long = "n".repeat(300);
  const problems = {
    "chat export r --out gone/": "cannot write to gone/: no such file or folder",
    "chat export r --out file/x": "cannot write to file/x: a part of the path is a file, not a folder",
    [`chat export r --out ${long}`]: `cannot write to ${long}: the name is too long for the file system`,
    "chat import copy gone": "cannot read gone: no such file or folder",
    "chat import copy .": "cannot read .: it is a folder, not a file",
    "chat rooms --tls-ca gone": "cannot read the TLS file gone: no such file or folder",
    "conf check board --conf gone": "cannot read gone: no such file or folder",
    "token new t --file file/tokens": "file: a file of that name is in the way",
  };

  const env = { POSTROOM_CHAT_ADDRESS: server.address };
  for (const [words, problem] of Object.entries(problems)) {
    expect(await postroom(scope, words.split(" "), { cwd, env })).toEqual({
      code: 1,
      stdout: "",
      stderr: `${problem}\n`,
    });
  }
});
