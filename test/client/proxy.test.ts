import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, vi } from "vitest";
import { makeCertificates } from "../access/support.js";
import { freePort } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { all, chatClient } from "./support.js";

/** An HTTP proxy that tunnels chat.test to `port` on loopback, and refuses every other host. */
async function startTunnel(scope, port) {
  const requests = [];
  const proxy = createServer().on("connect", ({ url, headers }, socket) => {
    requests.push({ url, login: headers["proxy-authorization"] });
    socket.on("error", () => {});
    if (!url.startsWith("chat.test:")) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    const far = connect(port, "127.0.0.1").on("error", () => {});
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(far).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  scope.defer(() => proxy.close());
  return { requests, address: `127.0.0.1:${proxy.address().port}` };
}

function setProxy(scope, url) {
  for (const name of ["grpc_proxy", "no_grpc_proxy", "no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
  vi.stubEnv("https_proxy", url);
  scope.defer(() => vi.unstubAllEnvs());
}

const rooms = (scope, address, tls) =>
  all(chatClient(scope, { address, tls, waitForServer: false }).listRooms());

test("loopback is dialled directly, and other hosts through the proxy", async ({ scope }) => {
  const { files, pem } = makeCertificates(scope, "DNS:localhost,DNS:chat.test");
  const server = await startService(scope, "chat-store", { tls_cert: files.cert, tls_key: files.key });
  const port = Number(server.address.split(":")[1]);
  const proxy = await startTunnel(scope, port);
  setProxy(scope, `http://ann:p%40ss@${proxy.address}`);

  expect(await rooms(scope, `localhost:${port}`, { ca: pem.ca })).toEqual([]);
  expect(await rooms(scope, "chat.test:443", { ca: pem.ca })).toEqual([]);

  expect(proxy.requests).toEqual([{ url: "chat.test:443", login: `Basic ${btoa("ann:p@ss")}` }]);
});

test("a failure at the proxy names it and its variable, and not its password", async ({ scope }) => {
  const refusing = await startTunnel(scope, 0);

  for (const address of [refusing.address, `127.0.0.1:${await freePort()}`]) {
    setProxy(scope, `http://ann:secret@${address}`);
    const { message } = await rooms(scope, "other.test:1").catch((error) => error);

    expect(message).toContain(
      `cannot reach other.test:1: through the proxy ${address}, which https_proxy names`,
    );
    expect(message).not.toMatch(/undefined|secret/);
  }
});
