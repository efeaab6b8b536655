// Bundles the hook into one CommonJS file. Node takes longer to load its two dozen ES modules than to start.

import { fileURLToPath } from "node:url";
import { build } from "esbuild";

await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: ["dist/agent/hook/run.js"],
  outfile: "dist/hook.cjs",
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20",
  define: { "import.meta.url": "__filename" },
});
