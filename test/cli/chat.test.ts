import { expect } from "vitest";
import { say, startWithRoom } from "../client/support.js";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { CONTROLS, commandsOf, ESCAPED_CONTROLS, jsonLines, spawnPostroom } from "./support.js";

test("a room's whole life can be run from the command line", async ({ scope }) => {
  const { server } = await startWithRoom(scope);
  const run = commandsOf(scope, "chat", server);
  const everyByte = Buffer.from(range(1, 256));

  expect((await run("open lobby")).stdout).toBe("opened lobby\n");
  expect((await run("send lobby hello --sender alice")).stdout).toBe("sent as seq 1\n");
  await Promise.all([
    run("send lobby --sender alice --kind 2", { input: everyByte }),
    run("join lobby --member bob"),
  ]);
  expect(jsonLines(await run("tail --member bob --json"))).toMatchObject([
    { room: "lobby", seq: 1, text: "hello" },
    { seq: 2, kind: 2, body: everyByte.toString("base64") },
  ]);
  expect((await run("tail lobby --member bob")).stdout).toBe("");
  await Promise.all(
    ["ack lobby 1 --member bob --read", "delete lobby 1", "close lobby"].map((words) => run(words)),
  );

  const [members, history, rooms, audit, late] = await Promise.all(
    [
      "members lobby",
      "history lobby",
      "rooms --prefix l --json",
      "audit lobby",
      "send lobby x --sender a",
    ].map((words) => run(words)),
  );
  expect(members.stdout).toBe("MEMBER  DELIVERED  READ  UNREAD  METADATA\nbob     2          1     1\n");
  expect(history.stdout).toMatch(/^ +1 {2}\(deleted\)\n +2 .* alice: \(256 bytes\) 010203.*\n$/);
  expect(jsonLines(rooms)).toMatchObject([{ name: "lobby", headSeq: 2, closed: true }]);
  expect(audit).toMatchObject({ code: 0, stdout: "lobby is sound\n" });
  expect(late).toMatchObject({ code: 1, stderr: expect.stringMatching(/^ROOM_CLOSED: .*\n$/) });
});

test("control characters are escaped, in text and in JSON", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  const run = commandsOf(scope, "chat", server);
  await chat.append(say(`${CONTROLS}\nnext`));

  const [text, json] = await Promise.all([run("history r"), run("history r --json")]);

  expect(text.stdout).toContain(`alice: ${ESCAPED_CONTROLS}\\nnext\n`);
  expect(json.stdout).toContain(ESCAPED_CONTROLS);
  expect(jsonLines(json)[0].text).toBe(`${CONTROLS}\nnext`);
});

test("a followed tail ends cleanly on Ctrl-C or a closed pipe, having acked only what it printed", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  const [bob, eve] = ["bob", "eve"].map((member) =>
    spawnPostroom(scope, ["chat", "tail", "r", "--follow", "--member", member, "--address", server.address], {
      fresh: true,
    }),
  );
  await chat.append(say("one"));
  await Promise.all([bob.printed(/one/), eve.printed(/one/)]);

  eve.process.stdout.destroy();
  await chat.append(say("two"));
  await bob.printed(/two/);

  expect([await bob.kill("SIGINT"), await eve.exited, bob.stderr + eve.stderr]).toEqual([130, 0, ""]);
  const delivered = async (member) => (await chat.ack({ room: "r", member })).cursor.deliveredSeq;
  expect([await delivered("bob"), await delivered("eve")]).toEqual([2, 1]);
});

test("a tail whose last ack is not answered says so, and exits 1", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  // No pipe takes this much at once, so the server is frozen before the message has been written out.
  await chat.append(say("x".repeat(1_000_000)));
  const args = ["chat", "tail", "r", "--member", "bob", "--limit", "1", "--address", server.address];
  const tail = spawnPostroom(scope, args, { fresh: true });

  tail.process.stdout.once("data", () => server.child.signal("SIGSTOP"));

  expect([await tail.exited, tail.stderr]).toEqual([1, expect.stringContaining("the last ack failed")]);
});

test("with no server there, a command says so in one line", async ({ scope }) => {
  const address = `127.0.0.1:${await freePort()}`;
  const [chat, board] = ["chat", "board"].map((group) => commandsOf(scope, group, { address }));

  for (const result of await Promise.all([chat("send r x --sender a"), board("tail --follow")])) {
    expect(result).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(`^cannot reach ${address}: .*\n$`),
    });
  }
});
