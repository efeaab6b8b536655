// Bundles the page into dist/page, with the licences of the libraries and the font that go into it.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const { metafile } = await build({
  absWorkingDir: here,
  entryPoints: {
    index: "page/index.html",
    icon: "page/icon.svg",
    script: "page/src/main.tsx",
    style: "page/styles/index.css",
  },
  outdir: "dist/page",
  assetNames: "[name]",
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
});

const LIBRARY = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const libraries = new Set(Object.keys(metafile.inputs).flatMap((file) => LIBRARY.exec(file)?.[0] ?? []));
const licences = [...libraries].sort().flatMap((library) =>
  readdirSync(join(here, library))
    .filter((file) => /^licen[sc]e/i.test(file))
    .map(
      (file) => `${library.replace(/.*node_modules\//, "")}\n\n${readFileSync(join(here, library, file))}`,
    ),
);
writeFileSync(join(here, "dist/page/licences.txt"), licences.join("\n\n"));
