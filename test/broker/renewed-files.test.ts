import { copyFileSync, rmSync } from "node:fs";
import { expect } from "vitest";
import { makeCertificates } from "../access/support.js";
import { startNats } from "../support/nats-server.js";
import { test } from "../support/test.js";
import { serving } from "./support.js";

test("the board reads its TLS files for the broker afresh when it reconnects", async ({ scope }) => {
  const [{ files }, renewed] = [makeCertificates(scope), makeCertificates(scope)];
  const lines = [
    `tls { cert_file: "${files.cert}", key_file: "${files.key}", ca_file: "${files.ca}", verify: true }`,
  ];
  const broker = await startNats(scope, { lines, sync: false });
  const rows = { nats_tls_ca: files.ca, nats_tls_cert: files.cert, nats_tls_key: files.key };
  const replica = await serving(scope, `tls://localhost:${broker.port}`, rows);
  await replica.store(1);

  rmSync(files.key);
  await broker.child.kill("SIGTERM");
  await replica.logs("nats_tls_key", "no such file");
  for (const kind in files) copyFileSync(renewed.files[kind], files[kind]);
  await broker.start();

  await replica.store(2);
  expect(await replica.texts()).toEqual(["1", "2"]);
});
