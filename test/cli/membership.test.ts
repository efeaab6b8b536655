import { expect } from "vitest";
import { say, startWithRoom } from "../client/support.js";
import { test } from "../support/test.js";
import { commandsOf, jsonLines } from "./support.js";

async function startWithDeal(scope) {
  const { server, chat } = await startWithRoom(scope, { allow_erase: true });
  await chat.openRoom({ room: "deal", members: ["alice", "bob"] });
  await chat.append(say("early", { room: "deal" }));
  return { chat, run: commandsOf(scope, "chat", server) };
}

test("with --as, every command is refused in a room that the member is not in", async ({ scope }) => {
  const { chat, run } = await startWithDeal(scope);
  await chat.append(say("open to all"));

  for (const words of ["send r x", "history r", "tail r", "members r", "delete r 1", "ack r 1", "leave r"]) {
    expect(await run(`${words} --as eve`), words).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^NOT_A_MEMBER/),
    });
  }
  for (const words of ["send deal x --sender alice", "delete deal 1", "tail --member alice"]) {
    expect((await run(`${words} --as bob`)).stderr, words).toMatch(/^FORBIDDEN/);
  }
  expect(await run("send deal x")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--sender or --as"),
  });
});

test("a late joiner sees the history only with --show-history, and its inbox tells of a leave once", async ({
  scope,
}) => {
  const { run } = await startWithDeal(scope);
  const history = async () => jsonLines(await run("history deal --as cy --json")).map(({ sender }) => sender);

  await run("join deal --member cy --from-now");
  await run("send deal hello --as cy");
  expect(await history()).toEqual(["cy"]);
  await run("join deal --member cy --show-history");
  expect(await history()).toEqual(["alice", "cy"]);
  await run("leave deal --as cy");

  expect((await run("tail --as cy")).stdout).toBe("(deal was left)\n");
  expect((await run("tail --as cy")).stdout).toBe("");
});

test("an operator can look at a room that is for its members only", async ({ scope }) => {
  const { run } = await startWithDeal(scope);

  expect((await run("tail deal --with-state")).stdout).toMatch(
    /^deal is open, for members only\n.*alice: early\n/,
  );
  expect((await run("rooms")).stdout).toMatch(/deal +open +members .*\nr +open +anyone /);
});

test("erase-member names the rooms that it left with one member or none", async ({ scope }) => {
  const { chat, run } = await startWithDeal(scope);
  await chat.openRoom({ room: "notes", members: ["alice"] });

  const { stdout } = await run("erase-member alice --yes");

  expect(stdout).toContain("\nleft with no member: notes\nleft with one member: deal\n");
});
