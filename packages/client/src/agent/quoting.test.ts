import fc from "fast-check";
import { expect, test } from "vitest";
import { LIST_BYTES_MAX, quoteHistory, quotePosts } from "./quoting.js";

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
  "漢",
  " (a person)",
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
  toPaneIds: fc.array(hostile, { maxLength: 6 }),
});

test("no field of a post can leave its quotes, close a tag, or make the post too long to show", () => {
  const check = (fields) => {
    const [quoted] = quotePosts([{ ...fields, ordinal: 1, arrivedMs: Date.now() }], "me");
    const [heading, ...lines] = quoted.split(/[\n\r\v\f\x85\u2028\u2029]/);

    const ownWords = heading.replace(/"(\\.|[^"\\])*"/g, "");
    expect(ownWords).toMatch(/^#1 from [\w漢 (),]*ago:$/);
    expect(ownWords).not.toContain("a person");
    expect(lines.filter((line) => !/^(> |\[\d+ more characters left out)/.test(line))).toEqual([]);
    expect(quoted).not.toMatch(/<\/|\u{e0041}|\p{Cs}/u);
    expect(Buffer.byteLength(quoted)).toBeLessThan(LIST_BYTES_MAX);
  };
  fc.assert(fc.property(post, check), { seed: 1, numRuns: 200 });
});

test("a heading names a person, every recipient, what was answered and what was cut", () => {
  const fields = {
    ordinal: 9,
    paneId: "dana",
    persona: "dana",
    kind: "",
    text: "Yes.",
    toPaneId: "",
    toPersona: "",
  };
  const facts = { person: true, toPaneIds: ["bob", "me", "all"], replyTo: 7, answered: [2, 5], cutBytes: 40 };

  expect(quotePosts([{ ...fields, ...facts, arrivedMs: Date.now() + 1000 }], "me")).toEqual([
    "#9 from dana (a person) to you, bob, all, replies to #7, answers #2, #5, its last 40 bytes were cut and are lost, 0s ago:\n> Yes.",
  ]);
});

test("news of a task tells only the pane that it names what to do, and only while it is unread", () => {
  const fields = { ordinal: 3, text: "News.", toPaneId: "me", toPersona: "", arrivedMs: Date.now() + 1000 };
  const offer = { ...fields, paneId: "", persona: "postroom", kind: "task-offer" };
  const handover = { ...fields, paneId: "lead", persona: "lead", kind: "task-active", toPaneIds: ["bob"] };
  const lastLine = (post, readerId) => quotePosts([post], readerId)[0].split("\n").at(-1);

  expect(quotePosts([offer], "me")).toEqual([
    "#3 from the board (it reads no replies) to you, kind task-offer, 0s ago:\n> News.\n[Call take_task, unless you have other work.]",
  ]);
  expect(lastLine(handover, "me")).toMatch(/call take_task to see it/);
  expect(lastLine(handover, "bob")).toMatch(/working on that task, stop/);
  expect(lastLine(handover, "cy")).toBe("> News.");
  expect(quoteHistory([offer], "me")[0]).not.toMatch(/take_task/);
});
