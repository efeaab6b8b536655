import { expect } from "vitest";
import { makeCertificates } from "../access/support.js";
import { startNats } from "../support/nats-server.js";
import { test } from "../support/test.js";
import { refusedStart, serving } from "./support.js";

/** A broker with a certificate for `altName` alone. It gives the url and rows that reach it as `host`. */
async function startTlsBroker(scope, altName, host) {
  const { files } = makeCertificates(scope, altName);
  const lines = [`tls { cert_file: "${files.cert}", key_file: "${files.key}" }`];
  const { port } = await startNats(scope, { lines, sync: false });
  return [`tls://${host}:${port}`, { nats_tls_ca: files.ca }];
}

test.for([
  ["IP:127.0.0.1", "127.0.0.1"],
  ["DNS:localhost", "localhost"],
])("the board accepts a certificate for %s from the broker at %s", async ([altName, host], { scope }) => {
  const replica = await serving(scope, ...(await startTlsBroker(scope, altName, host)));

  expect(await replica.write(1)).toBe(true);
});

test.for([
  ["DNS:localhost", "127.0.0.1"],
  ["IP:127.0.0.1", "localhost"],
])("the board refuses a certificate for %s from the broker at %s", async ([altName, host], { scope }) => {
  const refusal = await refusedStart(scope, ...(await startTlsBroker(scope, altName, host)));

  expect(refusal).toContain("certificate");
});
