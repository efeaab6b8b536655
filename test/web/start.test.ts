import { once } from "node:events";
import { request } from "node:https";
import { expect } from "vitest";
import { makeCertificates, startGuarded } from "../access/support.js";
import { postroom, spawnPostroom } from "../cli/support.js";
import { Child } from "../support/child.js";
import { freePort, repoRoot } from "../support/scope.js";
import { postroomBin, startService } from "../support/service.js";
import { test } from "../support/test.js";
import { serveOptions, startWeb } from "./support.js";

function call(url, name, body, headers) {
  return fetch(`${url}api/${name}`, {
    method: "POST",
    headers: { origin: new URL(url).origin, "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
}

test("serve --web logs JSON lines to a pipe, serves both services, and stops cleanly", async ({ scope }) => {
  const child = spawnPostroom(scope, ["serve", "--web"], serveOptions(scope));
  const [, url] = await child.printed(/"url":"(.*?)"/);

  expect(await (await call(url, "sessions", {})).json()).toEqual({ items: [], more: false });
  expect(await (await call(url, "rooms", { prefix: "", skip: 0 })).json()).toEqual({
    items: [],
    more: false,
  });
  expect(await child.kill("SIGTERM")).toBe(0);
  for (const line of child.stdout.trimEnd().split("\n")) expect(JSON.parse(line)).toHaveProperty("msg");
});

test("on a terminal, serve greets with the addresses and the link", async ({ scope }) => {
  const command = `exec "${process.execPath}" "${postroomBin}" serve --web`;
  const terminal = new Child(scope, "script", ["-qec", command, "/dev/null"], serveOptions(scope));
  await terminal.printed(
    /chat-store +127\.0\.0\.1:\d+\s+board +127\.0\.0\.1:\d+\s+web +http:\/\/127\.0\.0\.1:\d+\//,
  );

  terminal.process.stdin.write("\x03");

  expect(await terminal.exited).toBe(0);
  expect(terminal.stdout).toContain("board: stopped");
  expect(terminal.stdout).not.toContain("{");
});

test("beyond loopback, the page starts and serves only while the services ask for tokens", async ({
  scope,
}) => {
  const { server, address, tokens } = await startGuarded(scope, "board", { viewer: ["look"] });
  const nobody = `127.0.0.1:${await freePort()}`;
  const exposed = (board) =>
    postroom(scope, ["web", "--listen", "0.0.0.0:0", "--board", board, "--chat", "none"]);
  const { port } = await startWeb(scope, { board: address, args: ["--public-url", "https://board.example"] });
  const sessions = (headers) => call(`http://127.0.0.1:${port}/`, "sessions", {}, headers);
  const authorization = `Bearer ${tokens.viewer}`;
  expect((await sessions()).status).toBe(401);
  expect((await sessions({ authorization })).status).toBe(200);

  await server.restart("SIGKILL", { auth_tokens_file: "" });

  expect((await sessions({ authorization })).status).toBe(403);
  expect(await exposed(address)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("board asks for no token"),
  });
  expect(await exposed(nobody)).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot reach") });
});

test("the page does not lend its client certificate to whoever comes", async ({ scope }) => {
  const { ca, cert, key } = makeCertificates(scope).files;
  const { address } = await startService(scope, "board", { tls_cert: cert, tls_key: key, tls_client_ca: ca });
  const tls = ["--tls-ca", ca, "--tls-cert", cert, "--tls-key", key];

  const { code, stderr } = await postroom(scope, ["web", "--board", address, "--chat", "none", ...tls]);

  expect(code).toBe(1);
  expect(stderr).toContain("would lend its client certificate");
});

test("beside a service with mutual TLS, the page asks for the same", async ({ scope }) => {
  const { files, pem } = makeCertificates(scope);
  const options = serveOptions(scope, {
    POSTROOM_BOARD_TLS_CERT: files.cert,
    POSTROOM_BOARD_TLS_KEY: files.key,
    POSTROOM_BOARD_TLS_CLIENT_CA: files.ca,
  });
  const [, url] = await spawnPostroom(scope, ["serve", "board", "--web"], options).printed(
    /"url":"(https.*?)"/,
  );
  const headers = { origin: new URL(url).origin, "content-type": "application/json" };
  const sessions = (tls) =>
    once(request(`${url}api/sessions`, { method: "POST", headers, ...tls }).end("{}"), "response");

  expect((await sessions(pem))[0].statusCode).toBe(200);
  await expect(sessions({ ca: pem.ca })).rejects.toThrow();
});

test.for([
  [["--listen", "8052"], "--listen: listen is"],
  [["--board", "nowhere"], "is not host:port"],
  [["--public-url", "board.example"], "such as https://"],
])("a bad flag is named: %j", async ([flags, cause], { scope }) => {
  expect(await postroom(scope, ["web", ...flags])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(cause),
  });
});

test("the demo serves a simulated fleet until it is stopped", async ({ scope }) => {
  const demo = new Child(scope, process.execPath, ["examples/demo.js", "--web"], { cwd: repoRoot });
  scope.defer(() => demo.kill("SIGTERM"));
  const [, url, session] = await demo.printed(/simulated.*(http:\S+\/)\?session=(\S+)\n/s);

  const { items } = await (
    await call(url, "posts", { session, beforeOrdinal: 0, filter: { kind: "question" } })
  ).json();

  expect(items).toHaveLength(1);
  expect(await demo.kill("SIGTERM")).toBe(0);
});
