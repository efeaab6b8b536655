import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ChatStoreService } from "@postroom/contracts/chat";
import { mintToken } from "@postroom/server/access/token-file";
import { withPrivateListener } from "@postroom/server/private-listener";
import { describe, expect } from "vitest";
import { makeCertificates } from "../access/support.js";
import { BACK_ENDS, filledRoom, startChat } from "../chat/support.js";
import { postroom } from "../cli/support.js";
import { all, chatClient } from "../client/support.js";
import { PATIENT, until } from "../cluster/support.js";
import { appendToEach, drain, openRooms } from "../feed/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { Service } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { backedUp, contentsOf, fileOf, roomNames, run } from "./support.js";

/** A chat-store that has not been started. `options.args` are its flags. */
async function emptyService(scope, backEnd, args, rows = {}) {
  const own = backEnd === "postgres" && { store: backEnd, postgres_url: (await startPostgres(scope)).url };
  return Service.create(scope, "chat-store", { ...PATIENT, ...own, ...rows }, { args });
}

const connect = (scope, { address }) => stockClient(scope, ChatStoreService, address);

describe.each(BACK_ENDS)("serve --restore on the %s store", (backEnd) => {
  test("lets nobody in until all is restored, even after a kill", async ({ scope }) => {
    const from = await startChat(scope);
    await appendToEach(from.chat, await openRooms(from.chat, "room ", 600));
    await drain(from.chat, { group: "push" });
    const dir = scope.tempDir();
    await run(scope, from, "backup", dir);
    const service = await emptyService(scope, backEnd, ["--restore", dir]);

    service.spawn();
    await until("rooms are being stored", async () => {
      const flushes = /^postroom_\w*flush\w*_count\S* (\d+)/m.exec(await service.metrics());
      return Number(flushes?.[1]) > 3;
    });
    await service.child.kill();
    expect(service.child.stdout).not.toContain('"msg":"listening"');

    service.options.args = [];
    expect(await service.spawn().exited).toBe(1);
    expect(service.child.stderr).toContain(`holds only a part of the backup in ${dir}`);

    service.options.args = ["--restore", dir];
    service.spawn();
    const firstAnswer = await all(chatClient(scope, { address: service.address }).listGroups({}));
    expect(firstAnswer).toMatchObject([{ name: "push", lag: 0 }]);
    await service.child.printed(/"msg":"listening"/);
    const { rooms, existingRooms } = service.logs.find(({ msg }) => msg === "restored");
    expect([rooms + existingRooms, existingRooms > 0]).toEqual([600, true]);
    expect(await contentsOf(connect(scope, service))).toEqual(await contentsOf(from.chat));
  });

  test("undoes nothing when the flag is left in place, or its folder is gone", async ({ scope }) => {
    const { dir } = await backedUp(scope, ["destroyed", "kept"]);
    const service = await emptyService(scope, backEnd, ["--restore", dir], { allow_erase: true });
    await service.start();
    const chat = chatClient(scope, { address: service.address });
    await chat.destroyRoom({ room: "destroyed" });
    await chat.deleteGroup({ group: "push" });

    for (const _ of ["with the folder", "without it"]) {
      await service.restart("SIGTERM");
      expect((await all(chat.listRooms({}))).map(({ name }) => name)).toEqual(["kept"]);
      expect(await all(chat.listGroups({}))).toEqual([]);
      rmSync(dir, { recursive: true, force: true });
    }
  });
});

test("replicas on PostgreSQL can all start with the same --restore", async ({ scope }) => {
  const { from, dir } = await backedUp(
    scope,
    range(1, 40).map((n) => `room ${n}`),
  );
  const rows = { store: "postgres", postgres_url: (await startPostgres(scope)).url };
  const replicas = await Promise.all(
    [1, 2].map(() =>
      Service.create(scope, "chat-store", { ...PATIENT, ...rows }, { args: ["--restore", dir] }),
    ),
  );
  const contents = await contentsOf(from.chat);
  await Promise.all(
    replicas.map(async (replica) => {
      const chat = connect(scope, await replica.start());
      expect(await contentsOf(chat)).toEqual(contents);
      expect((await chat.listGroups({})).groups).toMatchObject([{ name: "push", lag: 0 }]);
    }),
  );
});

test("serve --restore needs no token or certificate of its own, and loosens neither", async ({ scope }) => {
  const { dir } = await backedUp(scope, ["a"]);
  const { files, pem } = makeCertificates(scope);
  const { token, line } = mintToken("reader", "read", []);
  const auth_tokens_file = join(scope.tempDir(), "tokens");
  writeFileSync(auth_tokens_file, line);
  const rows = { auth_tokens_file, tls_cert: files.cert, tls_key: files.key, tls_client_ca: files.ca };
  const { address } = await (await emptyService(scope, "embedded", ["--restore", dir], rows)).start();

  const getRoom = (options) => chatClient(scope, { address, tls: pem, ...options }).getRoom({ room: "a" });
  expect(await getRoom({ token })).toMatchObject({ headSeq: 3 });
  await expect(getRoom({})).rejects.toMatchObject({ reason: "UNAUTHENTICATED" });
});

test("the port that a restore uses admits only its own token, and closes after it", async ({ scope }) => {
  const route = {
    method: ChatStoreService.method.getRoom,
    access: { level: "admin", scope: "handler" },
    handle: () => ({ room: { name: "a" } }),
  };
  const conf = {
    ...{ request_bytes_max: 1024, keepalive_ms: 9999, keepalive_timeout_ms: 9999, stall_ms: 1000 },
    ...{ send_bytes_max: 2 ** 20, receive_bytes_max: 2 ** 20, working_bytes_max: 2 ** 20 },
  };
  const getRoom = (options) => chatClient(scope, { waitForServer: false, ...options }).getRoom({ room: "a" });
  let used = {};
  await withPrivateListener([route], conf, { log: console }, async (access) => {
    used = access;
    expect(await getRoom(access)).toMatchObject({ name: "a" });
    for (const token of [undefined, "another"])
      await expect(getRoom({ ...access, token })).rejects.toMatchObject({ reason: "UNAUTHENTICATED" });
  });
  await expect(getRoom(used)).rejects.toThrow(/cannot reach/);
});

test("a restore that fails names the cause, and the service never listens", async ({ scope }) => {
  const { dir } = await backedUp(scope, ["cut", "good"]);
  const file = fileOf(dir, "cut");
  writeFileSync(file, readFileSync(file).subarray(0, 20));
  const service = await emptyService(scope, "embedded", []);
  for (const [args, cause] of [
    [["--restore", dir], `the room "cut": ${file} is cut short`],
    [["--restore", join(dir, "none")], `cannot read ${join(dir, "none")}`],
    [["--restore", dir, "--skip", "cutt"], '--skip "cutt"'],
    [["--skip", "cut"], "need --restore"],
  ]) {
    service.options.args = args;
    expect(await service.spawn().exited).toBe(1);
    expect(service.child.stderr).toContain(cause);
    expect(service.child.stdout).not.toContain('"msg":"listening"');
  }
  expect(await postroom(scope, ["serve", "board", "--restore", dir], { cwd: scope.tempDir() })).toMatchObject(
    {
      code: 1,
      stderr: expect.stringContaining("a backup of chat-store"),
    },
  );

  service.options.args = ["--restore", dir, "--skip", "cut"];
  expect(await roomNames(connect(scope, await service.start()))).toEqual(["good"]);
});

test("a store with rooms of its own still starts after a restore onto it has failed", async ({ scope }) => {
  const { dir } = await backedUp(scope, ["a"]);
  const { service, chat } = await startChat(scope);
  await filledRoom(chat, "a", 1);
  await service.child.kill("SIGTERM");
  service.options.args = ["--restore", dir];
  expect(await service.spawn().exited).toBe(1);
  expect(service.child.stderr).toContain("without the backup's history");

  service.options.args = [];
  expect(await roomNames(connect(scope, await service.start()))).toEqual(["a"]);
});
