import { copyFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { spawnPostroom } from "../cli/support.js";
import { all, boardClient, brief, chatClient, follow, say } from "../client/support.js";
import { freePort } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { makeCertificates } from "./support.js";

test("SIGHUP gives both services' new connections the renewed TLS files, and bad ones change nothing", async ({
  scope,
}) => {
  const [old, renewed] = [makeCertificates(scope), makeCertificates(scope)];
  const [chatPort, boardPort] = [await freePort(), await freePort()];
  const env = {};
  for (const [service, port] of Object.entries({ CHAT_STORE: chatPort, BOARD: boardPort })) {
    const { cert, key, ca } = old.files;
    const rows = { LISTEN: `127.0.0.1:${port}`, TLS_CERT: cert, TLS_KEY: key, TLS_CLIENT_CA: ca };
    for (const [row, value] of Object.entries(rows)) env[`POSTROOM_${service}_${row}`] = value;
  }
  const server = spawnPostroom(scope, ["serve"], { env, cwd: scope.tempDir() });
  const bothLog = (message) => server.printed(new RegExp(`"msg":"${message}.*"msg":"${message}`, "s"));
  const at = (port, tls) => ({ address: `localhost:${port}`, tls, waitForServer: false });
  const reached = async (tls) => {
    const lists = [
      chatClient(scope, at(chatPort, tls)).listRooms(),
      boardClient(scope, at(boardPort, tls)).listSessions(),
    ];
    return (await Promise.allSettled(lists.map(all))).map(({ status }) => status === "fulfilled");
  };
  await bothLog("listening");
  const chat = chatClient(scope, at(chatPort, old.pem));
  await chat.openRoom({ room: "r" });
  const { seen } = follow(chat.subscribe({ room: "r", member: "m" }));

  copyFileSync(renewed.files.cert, old.files.cert);
  server.signal("SIGHUP");
  await bothLog("TLS files not reloaded");
  expect(server.stdout).toContain("the key does not belong to the certificate");
  expect(await reached(old.pem)).toEqual([true, true]);

  for (const name of ["key", "ca"]) writeFileSync(old.files[name], renewed.pem[name]);
  server.signal("SIGHUP");
  await bothLog("TLS files reloaded");
  expect(await reached(renewed.pem)).toEqual([true, true]);
  expect(await reached({ ...old.pem, ca: renewed.pem.ca })).toEqual([false, false]);
  expect(await reached({ ca: renewed.pem.ca })).toEqual([false, false]);

  await chat.append(say("on the old connection"));
  await expect.poll(() => brief(seen)).toContain("message r 1");
});

test("SIGHUP does not end a server that has nothing to reload", async ({ scope }) => {
  const server = await startService(scope, "board");

  server.child.signal("SIGHUP");

  await server.child.printed(/no tokens or TLS files to reload/);
  expect(await all(boardClient(scope, { address: server.address }).listSessions())).toEqual([]);
});
