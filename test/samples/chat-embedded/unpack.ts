import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";

/** Gives a new store_root that holds the sample in a folder. */
export function unpackStore(scope, sample) {
  const root = scope.tempDir();
  for (const name of readdirSync(sample).filter((file) => file.endsWith(".gz"))) {
    writeFileSync(join(root, basename(name, ".gz")), gunzipSync(readFileSync(join(sample, name))));
  }
  return root;
}
