import { connect } from "node:net";
import { expect } from "vitest";
import { makeCertificates } from "../access/support.js";
import { publish } from "../board/support.js";
import { managerOf, startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { connectionsOf } from "./sockets.js";
import { IMPATIENT, listening, refusedStart, serving } from "./support.js";

async function startHandshakeFirst(scope) {
  const { files } = makeCertificates(scope, "IP:127.0.0.1");
  const lines = [`tls { cert_file: "${files.cert}", key_file: "${files.key}", handshake_first: true }`];
  return { broker: await startNats(scope, { lines, sync: false }), nats_tls_ca: files.ca };
}

/** A hub with the JetStream domain "hub", and a leaf node of it. */
async function startHubAndLeaf(scope, leafHasJetStream) {
  const port = await freePort();
  const jetStreamIn = (domain) =>
    `jetstream { domain: ${domain}, store_dir: "${scope.tempDir()}", max_file_store: 1TB }`;
  const start = (...lines) => startNats(scope, { jetstream: false, lines });
  const hub = await start(jetStreamIn("hub"), `leafnodes { listen: "127.0.0.1:${port}" }`);
  const leaf = await start(
    leafHasJetStream ? jetStreamIn("leaf") : "",
    `leafnodes { remotes: [{ url: "nats://127.0.0.1:${port}" }] }`,
  );
  return { hub, leaf };
}

/** Posts by gRPC and by NATS, and finds all of it in the record after a restart. */
async function expectWorking(board, agent) {
  await Promise.all(range(1, 40).map((n) => board.store(n)));
  await board.eventually("it takes posts", () =>
    agent.request("default.board.alive").then(Boolean, () => false),
  );
  publish(agent, "post", { text: "by NATS" });
  await expect.poll(() => board.texts()).toContain("by NATS");
  await board.service.restart("SIGTERM");
  await expect.poll(() => board.texts()).toHaveLength(41);
}

test("the board works with a broker that starts with the TLS handshake, and names the row for it", async ({
  scope,
}) => {
  const { broker, nats_tls_ca } = await startHandshakeFirst(scope);
  const board = await listening(scope, broker.url, { nats_tls_ca, ...IMPATIENT });
  await board.logs("nats_tls_handshake_first");

  await board.service.restart("SIGTERM", { nats_tls_handshake_first: true, nats_timeout_ms: 5000 });

  const tls = { handshakeFirst: true, caFile: nats_tls_ca };
  await expectWorking(board, await broker.connect({ tls }));
});

test("a handshake that comes first still checks the broker's certificate", async ({ scope }) => {
  const { broker } = await startHandshakeFirst(scope);

  expect(await refusedStart(scope, broker.url, { nats_tls_handshake_first: true })).toContain("certificate");
});

test("the board closes each handshake that a frozen broker does not answer", async ({ scope }) => {
  const { broker, nats_tls_ca } = await startHandshakeFirst(scope);
  broker.child.signal("SIGSTOP");
  const rows = { nats_tls_ca, nats_tls_handshake_first: true, nats_timeout_ms: 200 };
  const board = await listening(scope, broker.url, rows);
  const dials = new Set();

  await board.eventually("it has dialled three times", () => {
    for (const { inode } of connectionsOf(board.service, [broker])) dials.add(inode);
    return dials.size >= 3;
  });

  expect(connectionsOf(board.service, [broker]).length).toBeLessThan(2);
});

test.for([true, false])(
  "the board keeps its streams in the domain that it is given, through a leaf node with JetStream %s",
  async (leafHasJetStream, { scope }) => {
    const { hub, leaf } = await startHubAndLeaf(scope, leafHasJetStream);
    const board = await serving(scope, leaf.url, { nats_jetstream_domain: "hub" });

    await expectWorking(board, await leaf.connect());

    const namesOn = async (broker) => (await managerOf(broker)).streams.names().next();
    expect(await namesOn(hub)).toEqual(
      expect.arrayContaining(["KV_postroom-board-default", "postroom-board-intake"]),
    );
    if (leafHasJetStream) expect(await namesOn(leaf)).toEqual([]);
  },
);

test("a domain that nobody serves is named, and the broker's own domain works", async ({ scope }) => {
  const { hub } = await startHubAndLeaf(scope, false);
  const board = await listening(scope, hub.url, { nats_jetstream_domain: "hbu", ...IMPATIENT });
  await board.logs("nats_jetstream_domain hbu");

  await board.service.restart("SIGTERM", { nats_jetstream_domain: "hub", nats_timeout_ms: 5000 });

  await expectWorking(board, await hub.connect());
});

test("the board works for a user who may hear replies only under a prefix of its own", async ({ scope }) => {
  const users = [
    { user: "postroom", password: "sesame", permissions: { subscribe: { deny: ["_INBOX.>"] } } },
    { user: "agent", password: "agent" },
  ];
  const broker = await startNats(scope, {
    sync: false,
    lines: [`authorization ${JSON.stringify({ users })}`],
  });
  const rows = { nats_user: "postroom", nats_password: "sesame", nats_inbox_prefix: "_INBOX_board.eu" };

  await expectWorking(
    await serving(scope, broker.url, rows),
    await broker.connect({ user: "agent", pass: "agent" }),
  );

  expect(broker.log).not.toContain("Violation");
});

test.for([
  ["nats_inbox_prefix", "_INBOX.>"],
  ["nats_inbox_prefix", "replies."],
  ["nats_jetstream_domain", "$JS.hub.API"],
])("%s|%s is refused at the start", async ([row, value], { scope }) => {
  const broker = await startNats(scope, { sync: false });

  expect(await refusedStart(scope, broker.url, { [row]: value })).toContain(row);
});

test("a post is kept though its header has a name that the client library refuses", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const board = await serving(scope, broker.url);
  const [head, body] = ["NATS/1.0\r\nsent by: me\r\n\r\n", '{"text":"odd"}'];
  const socket = connect(broker.port, "127.0.0.1").resume();
  scope.defer(() => socket.destroy());

  socket.write('CONNECT {"headers":true}\r\n');
  socket.write(`HPUB default.board.post ${head.length} ${head.length + body.length}\r\n${head}${body}\r\n`);

  await expect.poll(() => board.texts()).toEqual(["odd"]);
});
