import fc from "fast-check";
import { expect, test } from "vitest";
import { blocksOf } from "../../packages/web/page/src/text/blocks.js";
import { excerpt } from "../../packages/web/page/src/text/format.js";
import { matchesOf } from "../../packages/web/page/src/text/matches.js";
import { visible } from "../../packages/web/page/src/text/visible.js";
import { awkwardText } from "./awkward-text.js";

const RUNS = { seed: 7, numRuns: 3000 };

function stretchesOf(block) {
  if (block.type === "table") return block.rows.flat();
  return block.type === "code" ? [block.info, ...block.lines] : block.lines;
}

test("blocks leave out only blank space, fences and the rules of tables", () => {
  fc.assert(
    fc.property(awkwardText, (text) => {
      let [at, before] = [0, undefined];
      const skipTo = (from, type) => {
        expect(from).toBeGreaterThanOrEqual(at);
        const types = [before, type];
        let gap = text.slice(at, from);
        if (types.includes("code")) gap = gap.replace(/^ *`{3,}/gm, "");
        expect(gap).toMatch(types.includes("table") ? /^[\s|]*(\n[\s|:-]*)?$/ : /^[ \t\r\n]*$/);
      };
      for (const block of blocksOf(text, text.length)) {
        for (const { from, to } of stretchesOf(block)) {
          skipTo(from, block.type);
          [at, before] = [to, block.type];
        }
      }
      skipTo(text.length);
    }),
    RUNS,
  );
});

test("a fold changes nothing before it", () => {
  fc.assert(
    fc.property(awkwardText, fc.nat(200), (text, end) => {
      const startOf = (blocks) =>
        blocks.flatMap((block) =>
          stretchesOf(block).flatMap((part) => (part.from < end ? [[block.type, part]] : [])),
        );
      expect(startOf(blocksOf(text, end))).toEqual(startOf(blocksOf(text, text.length)));
    }),
    RUNS,
  );
});

test("an excerpt keeps signs, and shows line ends and its own cut", () => {
  expect(excerpt("# rm `ls` **/*.o\n2**3")).toBe("# rm `ls` **/*.o ↵ 2**3");
  expect(excerpt(`${"a".repeat(199)}😀`)).toBe(`${"a".repeat(199)}…`);
});

test("words match in any letter case and normal form", () => {
  const text = "CAFE\u0301 café Straße ΟΔΟΣ ﬁle 한글";
  const found = matchesOf(text, ["Café", "STRASSE", "οδος", "file", "한글".normalize("NFD"), "", "af"]);
  expect(found.map(({ from, to }) => text.slice(from, to))).toEqual(text.split(" "));
});

test("characters with no shape are shown, unless a script or an emoji needs them", () => {
  expect(visible("r\u200bm a\u200db\u00ad\u{e0041} x\ry\r\n")).toBe(
    "r\\u200bm a\\u200db\\u00ad\\u{e0041} x\\u000dy\n",
  );
  for (const text of ["👩‍💻 ❤️‍🔥 1️⃣", "می\u200cخواهم", "שלום\u200f!"]) expect(visible(text)).toBe(text);
});
