import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { nkeys } from "nats";
import { expect } from "vitest";
import { boardClient } from "../client/support.js";
import { startNats } from "../support/nats-server.js";
import { Service, startService } from "../support/service.js";
import { test } from "../support/test.js";
import { makeCertificates } from "./support.js";

const onBroker = (broker, rows) => ({ store: "jetstream", nats_url: broker.url, ...rows });

async function expectStored(scope, rows) {
  const server = await startService(scope, "board", rows);
  const board = boardClient(scope, { address: server.address });
  await expect.poll(() => board.post({ paneId: "p", text: "hello", ts: 1 })).toMatchObject({ durable: true });
  return server;
}

async function expectTurnedAway(scope, rows, problem) {
  const child = (await Service.create(scope, "board", rows)).spawn();
  expect(await child.exited).toBe(1);
  expect(child.stderr).toMatch(problem);
  expect(child.stdout + child.stderr).not.toContain("s3cret");
}

test("a user and password reach the broker, and never the log", async ({ scope }) => {
  const broker = await startNats(scope, {
    lines: ['authorization { user: "postroom", password: "s3cret" }'],
  });
  const rows = onBroker(broker, { nats_user: "postroom", nats_password: "s3cret" });

  expect((await expectStored(scope, rows)).child.stdout).not.toContain("s3cret");
  await expectTurnedAway(scope, { ...rows, nats_password: "s3cret-not" }, /Authorization Violation/);
});

test("the board stores on a broker that asks for a token over mutual TLS", async ({ scope }) => {
  const [{ files }, other] = [makeCertificates(scope), makeCertificates(scope)];
  const tls = `tls { cert_file: "${files.cert}", key_file: "${files.key}", ca_file: "${files.ca}", verify: true }`;
  const broker = await startNats(scope, { lines: [tls, 'authorization { token: "s3cret" }'] });
  const rows = onBroker(broker, {
    nats_token: "s3cret",
    nats_tls_ca: files.ca,
    nats_tls_cert: files.cert,
    nats_tls_key: files.key,
  });

  await expectStored(scope, rows);
  await expectTurnedAway(scope, { ...rows, nats_tls_ca: other.files.ca }, /certificate/);
});

/** A NATS JWT, in which the key pair `issuer` vouches for `subject`. */
function jwt(issuer, subject, nats) {
  const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } };
  const signed = [{ typ: "JWT", alg: "ed25519-nkey" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
}

test("a .creds file admits the board to a broker that trusts its account", async ({ scope }) => {
  const [operator, system, account, user] = [
    nkeys.createOperator(),
    nkeys.createAccount(),
    nkeys.createAccount(),
    nkeys.createUser(),
  ];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
  const preload = (keys, nats) =>
    `${keys.getPublicKey()}: "${jwt(operator, keys, { type: "account", ...nats })}"`;
  const lines = [
    `operator: "${jwt(operator, operator, { type: "operator" })}"`,
    `system_account: ${system.getPublicKey()}`,
    "resolver: MEMORY",
    `resolver_preload: { ${preload(system)}, ${preload(account, { limits })} }`,
  ];
  const broker = await startNats(scope, { lines });
  const block = (title, text) => `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n`;
  const creds = join(scope.tempDir(), "user.creds");
  const userJwt = jwt(account, user, { type: "user", ...unlimited });
  writeFileSync(
    creds,
    block("NATS USER JWT", userJwt) + block("USER NKEY SEED", Buffer.from(user.getSeed())),
  );

  await expectStored(scope, onBroker(broker, { nats_creds_file: creds }));
  await expectTurnedAway(scope, onBroker(broker), /Authorization Violation/);
});
