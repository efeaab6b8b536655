import fc from "fast-check";
import { expect, test } from "vitest";
import { matcherOf } from "./filter.js";

const OPEN = { text: "", persona: "", toPersona: "", search: "" };
const finds = (words, text) => matcherOf({ ...OPEN, text: words })({ text });

test.each([
  ["résumé", "my re\u0301sume\u0301"],
  ["RE\u0301SUME\u0301", "my résumé"],
  ["strasse", "STRAẞE"],
  ["Straße", "STRASSE"],
  ["οδος", "ΟΔΟΣΤΡΩΤΗΡΑΣ"],
  ["istanbul", "İSTANBUL"],
  ["İzmir", "izmir"],
  ["ışık", "IŞIK"],
  ["file", "ﬁle"],
  ["ガ", "ｶﾞ"],
  ["한", "한글".normalize("NFD")],
])("%j is found in %j", (words, text) => {
  expect(finds(words, text)).toBe(true);
});

test("a letter is not found in its accented form, however that is spelled", () => {
  expect([finds("cafe", "café"), finds("cafe", "cafe\u0301")]).toEqual([false, false]);
});

test("any text is found in each of its normal forms", () => {
  const form = fc.constantFrom("NFC", "NFD", "NFKC", "NFKD");
  const property = fc.property(fc.string({ unit: "grapheme" }), form, (text, name) =>
    finds(text, text.normalize(name)),
  );
  expect(fc.check(property, { seed: 2, numRuns: 2000 })).toMatchObject({
    failed: false,
    counterexample: null,
  });
});

test.each([
  ["expired  token", true],
  ["#42", true],
  ["#4", false],
  ["#7 LEXER", true],
  ["pane-9", true],
  ["@lexer", true],
  ['"registry token" has', true],
  ['"token registry"', false],
  ["token parser", false],
  [" ", true],
])("the search %j finds the post: %s", (search, found) => {
  const post = {
    ordinal: 42,
    paneId: "pane-9",
    persona: "lexer",
    text: "The registry token of #7 has expired",
  };
  expect(matcherOf({ ...OPEN, search })(post)).toBe(found);
});

test("a search of too many words is refused", () => {
  expect(() => matcherOf({ ...OPEN, search: "a ".repeat(33) })).toThrow("more than 32 words");
});

test("a pane's exchanges are its own posts and those for it", () => {
  const posts = [
    { paneId: "a" },
    { toPaneId: "a" },
    { toPaneIds: ["b", "a"] },
    { paneId: "b", toPaneId: "c" },
  ];
  const matches = matcherOf({ ...OPEN, withPaneId: "a" });
  expect(posts.map((post) => matches({ toPaneIds: [], ...post }))).toEqual([true, true, true, false]);
});
