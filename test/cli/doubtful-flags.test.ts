import { expect } from "vitest";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { postroom } from "./support.js";

test.for([
  ["chat backup out --prefix a --prefix b", "only once"],
  ["chat restore out --prefix a --prefix b", "only once"],
  ["chat trim --older-than 1d --prefix a --prefix b", "only once"],
  ["chat consume g --prefix a --prefix b", "only once"],
  ["board reply 1 hi --pane p --answers --comment", "cannot be used with"],
  ["board post hi --pane p --to=", "must not be empty"],
  ["board wait --thread=", "must not be empty"],
])("%s is refused before any call", async ([words, problem], { scope }) => {
  const args = [...words.split(" "), "--address", `127.0.0.1:${await freePort()}`];
  const { code, stderr } = await postroom(scope, args, { cwd: scope.tempDir() });

  expect(code).toBe(1);
  expect(stderr).toContain(problem);
});
