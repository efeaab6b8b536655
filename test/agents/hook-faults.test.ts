import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect } from "vitest";
import { makeCertificates, startGuarded } from "../access/support.js";
import { postroom, spawnPostroom } from "../cli/support.js";
import { fleetOn, PATIENT } from "../mcp/support.js";
import { freePort } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";

const EVENT = JSON.stringify({ hook_event_name: "PostToolUse" });
const STOP = JSON.stringify({ hook_event_name: "Stop" });
const EDIT = JSON.stringify({
  hook_event_name: "PreToolUse",
  tool_name: "Write",
  tool_input: { file_path: "a.ts" },
});
const QUIET = { code: 0, stdout: "", stderr: expect.stringMatching(/^postroom board hook: .*\n$/) };

const hook = (scope, env, { input = EVENT, args = [] } = {}) =>
  postroom(scope, ["board", "hook", ...args], { input, env: { POSTROOM_PANE: "ann", ...env } });

test("bad input, flags and variables, and a board that is away, all end quietly with 0", async ({
  scope,
}) => {
  const env = { POSTROOM_BOARD_ADDRESS: `127.0.0.1:${await freePort()}` };

  for (const input of ["", "{}", "[1]", '{"hook_event_name":7}', Buffer.from([0xff, 0x7d]), EVENT, EDIT]) {
    expect(await hook(scope, env, { input })).toEqual(QUIET);
  }
  expect(await hook(scope, env, { args: ["--nonsense", "more", "--timeout", "soon", "--pane"] })).toEqual(
    QUIET,
  );
  for (const bad of [
    { POSTROOM_BOARD_ADDRESS: "nonsense" },
    { POSTROOM_TLS: "maybe" },
    { POSTROOM_TLS_CA: "/" },
  ]) {
    expect(await hook(scope, { ...env, ...bad })).toEqual(QUIET);
  }

  const [silent, endless] = [0, 1].map(() => spawnPostroom(scope, ["board", "hook"], { env }));
  const pour = (error) => error || endless.process.stdin.write(Buffer.alloc(1 << 20, "{"), pour);
  endless.process.stdin.on("error", () => {});
  pour();
  expect(await Promise.all([silent.exited, endless.exited])).toEqual([0, 0]);
});

test("a frozen board is given up, or passed over for the next address", async ({ scope }) => {
  const [frozen, live] = await Promise.all([startService(scope, "board"), startService(scope, "board")]);
  frozen.child.signal("SIGSTOP");

  expect(await hook(scope, { POSTROOM_BOARD_ADDRESS: frozen.address })).toEqual(QUIET);
  expect(await hook(scope, { POSTROOM_BOARD_ADDRESS: frozen.address }, { input: EDIT })).toEqual(QUIET);

  const env = { POSTROOM_BOARD_ADDRESS: `${frozen.address}, ${live.address}`, POSTROOM_PANE: "ann" };
  const child = spawnPostroom(scope, ["board", "hook", ...PATIENT], { env });
  // The event starts with a byte order mark, and the input is left open.
  child.process.stdin.write(`\ufeff${EVENT}\r\n`);
  expect(await child.exited).toBe(0);
  expect(await fleetOn(scope, live).agent("ann")).toMatchObject({ state: "working" });
});

test("an edit goes through if the board refuses the hook", async ({ scope }) => {
  const { address } = await startGuarded(scope, "board", { writer: ["write"] });

  expect(await hook(scope, { POSTROOM_BOARD_ADDRESS: address }, { input: EDIT, args: PATIENT })).toEqual(
    QUIET,
  );
});

test("posts that could not be printed stay unread", async ({ scope }) => {
  const fleet = fleetOn(scope, await startService(scope, "board"));
  await fleet.post("hello", { toPaneId: "ann" });
  const child = spawnPostroom(scope, ["board", "hook", "--pane", "ann", ...PATIENT], { env: fleet.env });

  await once(child.process.stdout.destroy(), "close");
  child.process.stdin.end(EVENT);

  expect(await child.exited).toBe(0);
  expect(await fleet.agent("ann")).toMatchObject({ state: "working", unread: 1 });
});

test("the hook and its waiter use a token, mutual TLS and a proxy as the other commands do", async ({
  scope,
}) => {
  const { files } = makeCertificates(scope, "IP:127.0.0.1,DNS:board.invalid");
  const { server, address, tokens } = await startGuarded(scope, "board", { fleet: ["write", "default"] });
  await server.restart("SIGKILL", { tls_cert: files.cert, tls_key: files.key, tls_client_ca: files.ca });
  const env = {
    POSTROOM_BOARD_ADDRESS: address,
    POSTROOM_TOKEN: `${tokens.fleet}\n`,
    POSTROOM_TLS_CA: files.ca,
    POSTROOM_TLS_CERT: files.cert,
    POSTROOM_TLS_KEY: files.key,
  };
  const problem = async (changes) => (await hook(scope, { ...env, ...changes }, { args: PATIENT })).stderr;
  const proxy = createServer().on("connect", (_request, caller) => {
    const board = connect(Number(address.split(":")[1]), "127.0.0.1");
    caller.write("HTTP/1.1 200 OK\r\n\r\n");
    caller
      .on("error", () => board.destroy())
      .pipe(board.on("error", () => caller.destroy()))
      .pipe(caller);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  scope.defer(() => proxy.close());
  const proxied = { grpc_proxy: `http://127.0.0.1:${proxy.address().port}`, no_grpc_proxy: "localhost" };

  expect(await problem({})).toBe("");
  expect(await problem({ POSTROOM_TOKEN: "wrong" })).toMatch(/UNAUTHENTICATED/);
  expect(await problem({ POSTROOM_TLS_CA: makeCertificates(scope).files.ca })).toMatch(/certificate/);
  expect(await problem({ ...proxied, POSTROOM_BOARD_ADDRESS: "board.invalid:1" })).toBe("");
  expect(await problem({ ...proxied, POSTROOM_BOARD_ADDRESS: "other.invalid:1" })).toMatch(/altnames/);

  await hook(scope, env, { input: STOP, args: PATIENT });
  const waiters = [0, 1].map(() => hook(scope, env, { input: STOP, args: ["--wake", ...PATIENT] }));
  await Promise.race(waiters);
  await server.restart();
  await postroom(scope, ["board", "post", "hello", "--pane", "lead", "--to", "ann"], { env });
  expect((await Promise.all(waiters)).map(({ code }) => code).sort()).toEqual([0, 2]);
});
