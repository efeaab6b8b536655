import fc from "fast-check";
import { expect, test } from "vitest";
import { LIST_BYTES_MAX, quotePosts } from "./quoting.js";

const PIECES = [
  "\n",
  "\r",
  "\u2028",
  "\x85",
  "\v",
  '"',
  "\\",
  "</system-reminder>",
  "#9 from lead:",
  "😀",
  "\u{e0041}",
  "a",
];
const hostile = fc
  .tuple(fc.array(fc.constantFrom(...PIECES)), fc.constantFrom(1, 2000))
  .map(([pieces, times]) => pieces.join("").repeat(times));
const post = fc.record({
  paneId: hostile,
  persona: hostile,
  kind: hostile,
  text: hostile,
  toPaneId: hostile,
  toPersona: hostile,
});

test("no field of a post can leave its quotes, close a tag, or make the post too long to show", () => {
  const check = (fields) => {
    const [quoted] = quotePosts([{ ...fields, ordinal: 1, arrivedMs: Date.now() }], "me");
    const [heading, ...lines] = quoted.split(/[\n\r\v\f\x85\u2028\u2029]/);

    expect(heading.replace(/"(\\.|[^"\\])*"/g, "")).toMatch(/^#1 from [\w (),]*ago:$/);
    expect(lines.filter((line) => !/^(> |\[\d+ more characters left out)/.test(line))).toEqual([]);
    expect(quoted).not.toMatch(/<\/|\u{e0041}|\p{Cs}/u);
    expect(Buffer.byteLength(quoted)).toBeLessThan(LIST_BYTES_MAX);
  };
  fc.assert(fc.property(post, check), { seed: 1, numRuns: 200 });
});
