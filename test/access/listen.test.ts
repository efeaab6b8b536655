import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { definition } from "@postroom/board/definition";
import { configure } from "@postroom/server/configure";
import { expect, vi } from "vitest";
import { repoRoot } from "../support/scope.js";
import { Service } from "../support/service.js";
import { test } from "../support/test.js";
import { makeCertificates, SERVICES } from "./support.js";

test.for(Object.keys(SERVICES))(
  "%s will not listen beyond loopback unguarded, and binds nothing",
  async (name, { scope }) => {
    // The port is taken, so any attempt to bind it would fail, and with another message.
    const holder = createServer().listen(0, "127.0.0.1");
    await once(holder, "listening");
    scope.defer(() => holder.close());
    const { port } = holder.address();
    const server = await Service.create(scope, name, {
      listen: `0.0.0.0:${port}`,
      metrics_listen: `127.0.0.1:${port}`,
    });

    const child = server.spawn();

    expect(await child.exited).toBe(1);
    expect(child.stderr).toMatch(
      /^CONF_ROW_INVALID: .*listen reaches beyond loopback.*allow_unauthenticated\|true\n$/,
    );
    expect(existsSync(server.rows.store_root)).toBe(false);
  },
);

test("tokens, mutual TLS or consent each allow such an address, and TLS alone does not", ({ scope }) => {
  const { files } = makeCertificates(scope);
  const tokens = join(scope.tempDir(), "tokens");
  writeFileSync(tokens, "");
  const tls = { TLS_CERT: files.cert, TLS_KEY: files.key };
  const check = (rows) => () => {
    for (const [row, value] of Object.entries({ LISTEN: "[::]:1", ...rows }))
      vi.stubEnv(`POSTROOM_BOARD_${row}`, value);
    try {
      configure(definition, join(repoRoot, "conf/board.conf"), join(repoRoot, "conf/defaults"));
    } finally {
      vi.unstubAllEnvs();
    }
  };

  expect(check(tls)).toThrow("beyond loopback");
  expect(check({ ...tls, TLS_CLIENT_CA: files.ca })).not.toThrow();
  expect(check({ AUTH_TOKENS_FILE: tokens })).not.toThrow();
  expect(check({ ALLOW_UNAUTHENTICATED: "true" })).not.toThrow();
});
