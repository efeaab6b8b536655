import { defineConfig } from "vitest/config";

// Apart from `npm test`, because these need more than Node: the registry or Python.
export default defineConfig({
  test: { include: ["test/package/*.check.ts"], testTimeout: 600_000, expect: { poll: { timeout: 60_000 } } },
});
