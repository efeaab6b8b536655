import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { bodies, proxyTo, say, startWithRoom } from "../client/support.js";
import { Child } from "../support/child.js";
import { range } from "../support/range.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

/** Debian's own, which sees its python3-grpcio whatever is first on the PATH. */
const PYTHON = process.env.PYTHON ?? "/usr/bin/python3";

/** Runs the lines that the docs give for the stubs, and gives a function that starts the example with them. */
async function withStubs(scope) {
  const cwd = scope.tempDir();
  symlinkSync(join(repoRoot, "proto"), join(cwd, "proto"));
  const page = readFileSync(join(repoRoot, "docs/other-languages.md"), "utf8");
  const [, lines] = /```sh\n([^`]*--grpc_python_out[^`]*)```/.exec(page);
  const protoc = new Child(scope, "sh", ["-ec", lines], { cwd });
  expect(await protoc.exited, protoc.stderr).toBe(0);
  const program = join(repoRoot, "examples/python/lines.py");
  return (...args) => new Child(scope, PYTHON, [program, ...args], { cwd, env: { PYTHONPATH: "gen" } });
}

test("Python, with stubs made as the docs say, appends once, resumes and reads a refusal", async ({
  scope,
}) => {
  const python = await withStubs(scope);
  const { server, chat } = await startWithRoom(scope, { room_msgs_cliff: 4 });
  const proxy = await proxyTo(scope, server);
  const tail = python(server.address, "tail", "r", "bob");
  const send = python(proxy.address, "send", "r", "alice");
  send.process.stdin.write("1\n");
  await send.printed(/seq 1/);

  // The second line is stored, and its answer is lost.
  proxy.holdAnswers();
  send.process.stdin.write("2\n");
  await tail.printed(/2 alice/);
  proxy.cut();
  await server.restart("SIGKILL");
  proxy.mend();
  send.process.stdin.end("3\n");

  expect(await send.exited, send.stderr).toBe(0);
  expect(send.stdout).toBe(
    range(1, 3)
      .map((n) => `sent as seq ${n}\n`)
      .join(""),
  );
  expect(await bodies(chat)).toEqual(["1", "2", "3"]);
  await expect.poll(async () => (await chat.ack({ room: "r", member: "bob" })).cursor.deliveredSeq).toBe(3);
  await tail.kill();
  expect(tail.stdout).toBe(
    range(1, 3)
      .map((n) => `${n} alice: '${n}'\n`)
      .join(""),
  );

  await chat.append(say("4"));
  const [firstLine] = await python(server.address, "tail", "r", "bob").printed(/.*\n/);
  expect(firstLine).toBe("4 alice: '4'\n");

  const refused = python(server.address, "send", "r", "alice");
  refused.process.stdin.end("5\n");
  expect(await refused.exited).toBe(1);
  expect(refused.stderr).toBe(
    "refused: ROOM_MSGS_CLIFF {'limit': '4', 'room': 'r', 'row': 'room_msgs_cliff', 'used': '4'}\n",
  );
});
