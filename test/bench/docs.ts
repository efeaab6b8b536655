import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { repoRoot } from "../support/scope.js";
import { excerpt, markdown } from "./table.js";

const PAGE = join(repoRoot, "docs/performance.md");

/** What the page shows of each table that it has. */
const EXCERPTS = {
  speed: {
    columns: ["Work", "Contender", "Per second", "p99 ms", "Peak MiB", "Disk per body byte"],
    without: /board: restore|before an edit/,
  },
  "postgres-speed": { columns: ["Work", "Contender", "Per second", "p99 ms"] },
  "postgres-replicas": {
    columns: ["Work", "Figure", "Measured", "Beside", "Its figure"],
    without: /no callers|through 3/,
  },
  scale: {
    columns: ["Growth", "Figure", "Small", "Large"],
    without: /erased sender|destroyed rooms|its own/,
  },
  threads: {
    columns: ["Work", "Figure", "Measured"],
    without: /again|20 bodies|long room|ExportMember/,
  },
  neighbours: { columns: ["Beside", "Append p99 ms", "Own MiB"] },
};

/** Puts a table's excerpt between its markers on the page. A table with no excerpt is only ever printed. */
export function writeToDocs(name, table) {
  if (!EXCERPTS[name]) return;
  const place = new RegExp(`(?<=<!-- ${name} -->\n).*(?=<!-- end of ${name} -->)`, "s");
  const text = readFileSync(PAGE, "utf8");
  if (!place.test(text)) return console.error(`docs/performance.md has no place marked <!-- ${name} -->`);
  writeFileSync(PAGE, text.replace(place, `${markdown(excerpt(table, EXCERPTS[name]))}\n`));
  execFileSync("npx", ["biome", "format", "--write", PAGE], { cwd: repoRoot });
}
