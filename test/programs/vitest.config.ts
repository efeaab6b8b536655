import { defineConfig } from "vitest/config";

// Apart from `npm test`, because these need Linux, tmux, and Claude Code and Codex from the registry.
export default defineConfig({
  test: {
    include: ["test/programs/*.check.ts"],
    globalSetup: ["test/programs/install.ts"],
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 300_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    maxWorkers: 2,
  },
});
