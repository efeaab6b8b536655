import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { say, startWithRoom } from "../client/support.js";
import { test } from "../support/test.js";
import { CONTROLS, commandsOf, ESCAPED_CONTROLS, jsonLines } from "./support.js";

test("consume commits what it prints, and a group can be listed, copied and deleted", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  const run = commandsOf(scope, "chat", server);
  const seqsOf = async (words) => jsonLines(await run(`consume ${words} --json`)).map(({ seq }) => seq);
  for (const body of ["one", "two", CONTROLS]) await chat.append(say(body));

  expect(await seqsOf("g --no-commit")).toEqual([1, 2, 3]);
  expect(await seqsOf("g --limit 2")).toEqual([1, 2]);
  expect((await run("groups")).stdout).toMatch(/GROUP +PREFIX +WORKERS +LAG +CREATED\ng +0 +1 /);

  const file = join(scope.tempDir(), "g.jsonl");
  writeFileSync(file, `\ufeff${(await run("export-group g")).stdout.replaceAll("\n", "\r\n\r\n")}`);
  expect(await run(`import-group copy ${file}`)).toMatchObject({ code: 0 });
  const copied = await run("consume copy");
  expect(copied).toMatchObject({ code: 0, stdout: expect.stringContaining(ESCAPED_CONTROLS) });
  expect(copied.stdout).not.toContain("two");

  const broken = await run("import-group other -", { input: '{"rooms":[]}\n{"roo' });
  expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining("line 2 of standard input") });
  expect(await run("delete-group g")).toMatchObject({ code: 0, stdout: "deleted the group g\n" });
  expect(jsonLines(await run("groups --json"))).toMatchObject([{ name: "copy", lag: 0 }]);
});
