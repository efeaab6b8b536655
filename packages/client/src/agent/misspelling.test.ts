import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { misspellingOf } from "./misspelling.js";

const root = mkdtempSync(join(tmpdir(), "spelling, (a)-"));
const folder = join(root, "fix");
const home = { folder, project: join(root, "shop") };
afterAll(() => rmSync(root, { recursive: true }));
for (const path of ["src", "db", "Smith, J"]) mkdirSync(join(folder, path), { recursive: true });
for (const path of ["src/db.ts", "a.ts", "notes (old)", "a,b.csv"]) writeFileSync(join(folder, path), "");

test.for([
  ...[
    ":10-20",
    ":10:5",
    ":10,20",
    "#L10",
    "#L10-L20",
    "(10,5)",
    "::open",
    " (new, big)",
    ":10 (new)",
    ",",
  ].map((tail) => [`src/db.ts${tail}`, '"src/db.ts"']),
  ...[",", ", ", "; ", " ", ":10,"].map((gap) => [
    `src/db.ts${gap}web/p.ts`,
    '"src/db.ts", "web/p.ts" as separate paths',
  ]),
  ["src/api/a.ts (new)", '"src/api/a.ts"'],
  ["src/ (all)", '"src/"'],
  ["Makefile:3", '"Makefile"'],
  ["`src/db.ts`", '"src/db.ts"'],
  ["shop/src/tax.ts", '"src/tax.ts"'],
  ["./fix/src/tax.ts:4", '"src/tax.ts"'],
  ["Shop\\src\\tax.ts", '"src/tax.ts"'],
  ["shop", '"."'],
])("%s should be %s", ([given = "", right]) => {
  expect(misspellingOf(given, folder, home)).toContain(`Give ${right}, or`);
});

test.for([
  "app/(shop)/[id].tsx",
  "app/(shop)",
  "docs/Report (final).md",
  "docs/Node.js notes.md",
  "src/C#/a.cs",
  "src/shop/tax.ts",
  "src\\new.ts",
  "src/**",
  "src/{a,b}.ts",
  "notes (old)",
  "a,b.csv",
  "Smith, J/new.md",
  join(folder, "src/new.ts"),
])("%s stands", (given) => {
  expect(misspellingOf(given, folder, home)).toBeUndefined();
});

test("the right spelling is from the current folder, and a folder may be named after its project", () => {
  expect(misspellingOf("shop/src/tax.ts", join(folder, "src"), home)).toContain('Give "tax.ts"');
  expect(misspellingOf("src/tax.ts", folder, { folder, project: "src" })).toBeUndefined();
});

test("a name is only corrected if it is plainly about a file", () => {
  const names = ["db:5432", "example.com:443", "https://example.com:443", "deploy (eu)", "shop", "a.ts:10"];
  expect(names.filter((name) => misspellingOf(name, folder, home, true))).toEqual(["a.ts:10"]);
});
