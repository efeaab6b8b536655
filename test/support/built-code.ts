import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";

const SOURCE = /(\/(?:packages|services)\/[^/]+)\/src\//;

/** A Vite plugin that gives a test the built form of the source that it imports. Vite's own form runs more slowly. */
export const builtCode = {
  name: "built-code",
  enforce: "pre",
  resolveId(path, importer) {
    if (!importer || !path.startsWith(".")) return undefined;
    const source = resolve(dirname(importer), path);
    const built = source.replace(SOURCE, "$1/dist/");
    return built !== source && existsSync(built) ? built : undefined;
  },
};
