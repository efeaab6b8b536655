import { expect, test } from "vitest";
import { intakeSubjects, sessionOfSubject } from "./subjects.js";

test.for([
  ["*", "*.board *.board.*"],
  ["default, *, default", "*.board *.board.*"],
  ["a.b, a.*", "a.*.board a.*.board.*"],
  ["*, a.b", "*.board *.board.* a.b.board a.b.board.*"],
  ["a, a.*", "a.board a.*.* a.*.board.*"],
  ["*, a.*", "*.board a.*.board a.*.board.*"],
  ["*, a.*, b", "*.board a.*.board a.*.board.* b.board.*"],
])("the list %s listens to %s", ([list, stems]) => {
  const subjects = stems.split(" ").map((stem) => `${stem}.post`);
  expect(intakeSubjects(list.split(", "), ["post"])).toEqual(subjects.sort());
});

test.for([
  ["*", "a.board.post", "a"],
  ["*", "board.board.post", "board"],
  ["*", "a.board.post.post", "a:post"],
  ["*", "a.board.board.query", "a:board"],
  ["a.board", "a.board.board.post", "a.board"],
  ["a.b", "a.b.board.c.alive", "a.b:c"],
  ["a, a.*", "a.b.c.post", undefined],
])("with the list %s, %s is for %s", ([list, subject, session]) => {
  expect(sessionOfSubject(list.split(", "), subject)).toBe(session);
});
