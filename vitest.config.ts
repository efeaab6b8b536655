import { configDefaults, defineConfig } from "vitest/config";
import { filesWithNoBroker } from "./test/support/broker-use.js";

export default defineConfig(({ mode }) => ({
  test: {
    include: ["{packages,services}/*/src/**/*.test.ts", "test/**/*.test.ts"],
    exclude: [...configDefaults.exclude, ...(mode === "broker-only" ? filesWithNoBroker() : [])],
    setupFiles: ["test/support/before-each-file.ts"],
    globalSetup: ["test/support/nats-binary.ts"],
    // Built workspaces load as Node loads them, so that each class has one identity.
    server: { deps: { external: [/\/dist\//] } },
    // These bound a hang. No test asserts a speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
    maxWorkers: 2,
  },
}));
