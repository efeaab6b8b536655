import fc from "fast-check";
import { expect, test } from "vitest";
import { matcherOf } from "./filter.js";

const finds = (words, text) => matcherOf({ text: words, persona: "", toPersona: "" })({ text });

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
