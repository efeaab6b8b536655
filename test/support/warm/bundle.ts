import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";
import { cacheDir, repoRoot } from "../scope.js";

/** Code that finds files beside its own goes on finding them there. */
const keepPlaces = {
  name: "keep-places",
  setup(bundler) {
    bundler.onLoad({ filter: /\.[cm]?js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8")
        .replaceAll("import.meta.url", JSON.stringify(pathToFileURL(path)))
        .replaceAll(/\b__dirname\b/g, JSON.stringify(dirname(path))),
    }));
  },
};

/**
 * vitest's globalSetup: joins the built `postroom` command into one script, and compiles it, for `load.cjs`. Node takes
 * several times as long to load the same code as modules, and tests that kill a service pay that at each restart.
 */
export async function setup() {
  mkdirSync(cacheDir, { recursive: true });
  const dir = mkdtempSync(join(cacheDir, "command-"));
  const file = join(dir, "main.js");
  await build({
    entryPoints: [join(repoRoot, "packages/cli/dist/main.js")],
    outfile: file,
    bundle: true,
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    // LMDB finds its native part by itself.
    external: ["lmdb"],
    banner: { js: "(function (module, require) {" },
    footer: { js: "})" },
    plugins: [keepPlaces],
  });
  setFlagsFromString("--no-lazy");
  const script = new Script(readFileSync(file, "utf8"), { filename: file });
  setFlagsFromString("--lazy");
  writeFileSync(`${file}.compiled`, script.createCachedData());
  process.env.COMPILED_COMMAND = file;
  return () => rmSync(dir, { recursive: true });
}
