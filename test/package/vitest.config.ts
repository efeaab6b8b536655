import { defineConfig } from "vitest/config";

// Apart from `npm test`, because an install needs the registry and takes a minute or so.
export default defineConfig({
  test: { include: ["test/package/*.check.ts"], testTimeout: 600_000 },
});
