import { expect, test } from "vitest";
import { briefingOf } from "./briefing.js";

test("a briefing gives the name, the note, the claims, the open questions and what is unread", () => {
  const agent = { paneId: "p1", persona: "ann", note: "the lexer", questionOrdinals: [4, 9], unread: 2 };

  expect(briefingOf({ agent, claims: [{ name: "src/a.ts" }] })).toMatch(
    /^You are ann \(pane p1\).*\n.*"the lexer".*\n.*"src\/a.ts".*\n.*#4, #9.*\n.*2 unread\.$/,
  );
});

test("a briefing names the tasks that the agent holds, and how to see them", () => {
  const agent = { paneId: "ann", persona: "ann", note: "", questionOrdinals: [], unread: 0 };
  const tasks = [
    { id: "t1", title: "The lexer", state: "active" },
    { id: "my docs", title: "", state: "review" },
  ];

  expect(briefingOf({ agent, claims: [], tasks }).split("\n")[1]).toBe(
    'Your tasks: t1 "The lexer", "my docs" (to review). Call take_task to go on.',
  );
});

test("a briefing stays short whatever the agent holds", () => {
  const long = `${"漢".repeat(200)}\n`.repeat(5);
  const numbers = Array.from({ length: 500 }, (_, place) => 1e9 + place);
  const agent = { paneId: long, persona: `${long}!`, note: long, questionOrdinals: numbers, unread: 1e6 };
  const claims = numbers.map(() => ({ name: long }));
  const tasks = numbers.map(() => ({ id: "漢".repeat(42), title: long, state: "review" }));

  const briefing = briefingOf({ agent, claims, tasks });

  expect(briefing.split("\n")).toHaveLength(6);
  expect(Buffer.byteLength(briefing)).toBeLessThan(2000);
});
