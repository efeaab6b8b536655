import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";
import { cacheDir, repoRoot } from "../scope.js";

const SCRIPTS = join(cacheDir, "command");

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
 * three times as long to load the same code as modules, and tests that kill a service pay that at each restart.
 */
export async function setup() {
  const file = join(SCRIPTS, `${stampOfBuild()}.js`);
  if (!existsSync(`${file}.compiled`)) {
    rmSync(SCRIPTS, { recursive: true, force: true });
    await bundle(file);
    compile(file);
  }
  process.env.COMPILED_COMMAND = file;
}

/** Changes with anything that goes into the script. */
function stampOfBuild() {
  const filesIn = (folder, options) => readdirSync(folder, options).map((name) => join(folder, name));
  const built = ["packages", "services"]
    .flatMap((group) => filesIn(join(repoRoot, group)))
    .map((workspace) => join(workspace, "dist"))
    .filter((dist) => existsSync(dist))
    .flatMap((dist) => filesIn(dist, { recursive: true }))
    .filter((file) => file.endsWith(".js"));
  const inputs = [
    ...built,
    join(repoRoot, "package-lock.json"),
    join(repoRoot, "test/support/warm/bundle.ts"),
  ];
  const times = inputs.map((file) => [file, statSync(file).mtimeMs]);
  return createHash("sha256").update(`${process.version} ${times}`).digest("hex").slice(0, 16);
}

async function bundle(file) {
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
}

function compile(file) {
  // Otherwise V8 leaves each function to be compiled at its first call, in every process.
  setFlagsFromString("--no-lazy");
  const script = new Script(readFileSync(file, "utf8"), { filename: file });
  setFlagsFromString("--lazy");
  writeFileSync(`${file}.partial`, script.createCachedData());
  renameSync(`${file}.partial`, `${file}.compiled`);
}
