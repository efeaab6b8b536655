import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { BACK_ENDS, startChat } from "../chat/support.js";
import { jsonLines, postroom, spawnPostroom } from "../cli/support.js";
import { all, bodies, chatClient, say } from "../client/support.js";
import { PATIENT } from "../cluster/support.js";
import { loseStore } from "../feed/support.js";
import { freePort, repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

const BLOCKS = readFileSync(join(repoRoot, "docs/backup.md"), "utf8")
  .split(/^## /m)
  .filter((section) => /^(Backing up chat-store|If the store is lost)\n/.test(section))
  .flatMap((section) => [...section.matchAll(/```sh\n(.*?)\n```/gs)]);

/** Gives a function for each block of commands in the runbook. It gives the last one's result, or its server. */
async function stepsOf(scope, service) {
  const unknown = `127.0.0.1:${await freePort()}`;
  const run = async (line) => {
    const words = line.replace("127.0.0.1:50059", unknown).split(" ");
    const variables = words.slice(0, words.indexOf("postroom")).map((word) => word.split("="));
    const args = words.slice(variables.length + 1);
    const env = { POSTROOM_CHAT_ADDRESS: service.address, ...Object.fromEntries(variables) };
    if (args[0] === "serve") {
      const server = spawnPostroom(scope, args, { cwd: service.dir, env });
      await server.printed(/"msg":"listening"/);
      return server;
    }
    const result = await postroom(scope, args, { cwd: service.dir, env });
    expect(result, line).toMatchObject({ code: 0 });
    return result;
  };
  return BLOCKS.map(([, block]) => async () => {
    let last;
    for (const line of block.split("\n")) last = await run(line);
    return last;
  });
}

/** What a program keeps of the events that it is given: the text of each message, by room and seq. */
class Copy {
  rooms = {};
  /** The text of each message, as often as it came. */
  given = [];
  /** The events and refusals that carry no seq. */
  notices = [];

  take({ type, room, seq, toSeq, body }) {
    if (type === "message") {
      this.rooms[room] = { ...this.rooms[room], [seq]: `${body}` };
      this.given.push(`${body}`);
    } else if (type === "deleted") delete this.rooms[room]?.[seq];
    else this.notices.push([type, room, toSeq].join(" ").trim());
    if (type === "destroyed" || type === "left") delete this.rooms[room];
    if (type === "rewound")
      for (const held of Object.keys(this.rooms[room] ?? {})) if (held > toSeq) delete this.rooms[room][held];
  }

  /** Runs a loop in the background. After HISTORY_CHANGED it drops that room and starts again. */
  follow(start) {
    const run = async () => {
      for await (const event of start()) this.take(event);
    };
    run().catch(({ reason, metadata }) => {
      this.notices.push(reason);
      if (reason !== "HISTORY_CHANGED") return;
      delete this.rooms[metadata.room];
      this.follow(start);
    });
    return this;
  }
}

test.for(BACK_ENDS)(
  "on %s, the runbook brings a lost store back under workers and subscribers that never stop",
  { timeout: 300_000 },
  async (store, { scope }) => {
    const running = await startChat(scope, store, { ...PATIENT, allow_erase: true });
    const { service } = running;
    const [backUp, restore, repeatRemovals, listRooms, start, check, ...others] = await stepsOf(
      scope,
      service,
    );
    expect(others).toEqual([]);
    const connect = () => chatClient(scope, { address: service.address });
    const chat = connect();
    const send = (room, body, sender = "ann") => chat.append(say(body, { room, sender }));
    const copyOf = (loopOf) => {
      const client = connect();
      return new Copy().follow(() => loopOf(client));
    };
    const lags = async () => (await all(chat.listGroups())).map(({ lag }) => lag);

    await chat.openRoom({ room: "lobby", members: ["ann", "bob", "cat", "dan"] });
    for (const room of ["order-17", "quiet"]) await chat.openRoom({ room, members: ["ann", "bob"] });
    await send("quiet", "before the workers");
    const index = copyOf((client) => client.consume({ group: "index" }));
    const push = copyOf((client) => client.consume({ group: "push", fromNow: true }));
    const inLobby = copyOf((client) => client.subscribe({ room: "lobby", member: "ann", afterSeq: 0 }));
    const inQuiet = copyOf((client) => client.subscribe({ room: "quiet", member: "ann" }));
    const inbox = copyOf((client) => client.inbox({ member: "bob" }));
    const catsInbox = copyOf((client) => client.inbox({ member: "cat" }));
    for (const copy of [index, push, inLobby, inQuiet, inbox, catsInbox])
      await expect.poll(() => copy.notices).toEqual(["caught_up"]);
    await send("lobby", "kept");
    await send("lobby", "a card number");
    await send("lobby", "from dan", "dan");
    await send("order-17", "an address");
    await expect.poll(lags).toEqual([0, 0]);
    await backUp();

    await chat.leaveRoom({ room: "lobby", member: "cat" });
    await chat.eraseMember({ member: "dan" });
    await chat.eraseMessages({ room: "lobby", seqs: [2] });
    await chat.destroyRoom({ room: "order-17" });
    await chat.openRoom({ room: "newer" });
    await send("newer", "lost with its room");
    for (const body of ["lost 4", "lost 5"]) await send("lobby", body);
    for (const copy of [index, push, inLobby, inbox]) await expect.poll(() => copy.given).toContain("lost 5");
    await expect.poll(lags).toEqual([0, 0]);
    const pushed = [...push.given];

    await loseStore(running);
    const restoring = await restore();
    await repeatRemovals();
    const rooms = jsonLines(await listRooms()).map(({ name }) => name);
    for (const room of Object.keys(index.rooms)) if (!rooms.includes(room)) delete index.rooms[room];
    expect(await restoring.kill("SIGTERM")).toBe(0);
    await start();
    for (const room of ["lobby", "quiet"]) await send(room, `new in ${room}`);

    const lobby = { 1: "kept", 4: "new in lobby" };
    const quiet = { 1: "before the workers", 2: "new in quiet" };
    await expect.poll(() => index.rooms).toEqual({ lobby, quiet });
    await expect.poll(() => push.given.slice(pushed.length).sort()).toEqual(["new in lobby", "new in quiet"]);
    for (const { notices } of [index, push]) {
      const rewinds = notices.filter((notice) => !/^(caught_up|destroyed order-17)/.test(notice));
      expect(rewinds.sort()).toEqual(["rewound lobby 3", "rewound quiet 1"]);
    }
    await expect.poll(() => inLobby.rooms).toEqual({ lobby });
    await expect.poll(() => inQuiet.rooms).toEqual({ quiet });
    expect(inQuiet.notices).toEqual(["caught_up"]);
    await expect.poll(() => inbox.rooms).toMatchObject({ lobby: { 4: "new in lobby" }, quiet });
    expect(JSON.stringify(inbox.rooms)).not.toMatch(/lost|card|dan|address/);
    for (const { notices } of [inLobby, inbox]) expect(notices).toContain("HISTORY_CHANGED");
    expect(catsInbox.rooms).toEqual({});
    await expect(chat.subscribe({ room: "lobby", member: "cat" }).next()).rejects.toMatchObject({
      reason: "NOT_A_MEMBER",
    });
    expect(await bodies(chat, "lobby")).toEqual(["kept", "", "", "new in lobby"]);
    await check();
    expect(await all(chat.listGroups())).toMatchObject([{ workers: 1 }, { workers: 1 }]);
  },
);
