import { expect, test } from "vitest";
import { briefingOf } from "./briefing.js";

test("a briefing gives the name, the note, the claims, the open questions and what is unread", () => {
  const agent = { paneId: "p1", persona: "ann", note: "the lexer", questionOrdinals: [4, 9], unread: 2 };

  expect(briefingOf({ agent, claims: [{ name: "src/a.ts" }] })).toMatch(
    /^You are ann \(pane p1\).*\n.*"the lexer".*\n.*"src\/a.ts".*\n.*#4, #9.*\n.*2 unread\.$/,
  );
});

test("a briefing stays short whatever the agent holds", () => {
  const long = "漢\n".repeat(500);
  const numbers = Array.from({ length: 500 }, (_, place) => 1e9 + place);
  const agent = { paneId: long, persona: `${long}!`, note: long, questionOrdinals: numbers, unread: 1e6 };

  const briefing = briefingOf({ agent, claims: numbers.map(() => ({ name: long })) });

  expect(briefing.split("\n")).toHaveLength(5);
  expect(Buffer.byteLength(briefing)).toBeLessThan(2000);
});
