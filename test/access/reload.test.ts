import { writeFileSync } from "node:fs";
import { mintToken } from "@postroom/server/access/token-file";
import { expect } from "vitest";
import { boardClient, chatClient, follow } from "../client/support.js";
import { test } from "../support/test.js";
import { startGuarded } from "./support.js";

/** For each service: a client, a write to "r", and a stream that shows such writes. */
const USES = {
  "chat-store": {
    connect: chatClient,
    prepare: (chat) => chat.openRoom({ room: "r" }),
    write: (chat) => chat.append({ room: "r", kind: 1, sender: "s", body: "x" }),
    stream: (chat) => chat.subscribe({ room: "r", member: "m" }, { ack: "manual" }),
  },
  board: {
    connect: boardClient,
    prepare: (board) => board.register({ session: "r", paneId: "p" }),
    write: (board) => board.post({ session: "r", paneId: "p", text: "x" }),
    stream: (board) => board.watch({ session: "r" }),
  },
};

test.for(Object.keys(USES))(
  "SIGHUP makes %s follow the tokens file, open streams included",
  async (name, { scope }) => {
    const { connect, prepare, write, stream } = USES[name];
    const grants = { kept: ["write"], removed: ["write"], narrowed: ["read"] };
    const { server, address, tokens, lines, file } = await startGuarded(scope, name, grants);
    const retries = [];
    const as = (token) => connect(scope, { address, token, onRetry: () => retries.push(token) });
    const clients = Object.values(tokens).map(as);
    await prepare(clients[0]);
    const [kept, removed, narrowed] = clients.map((client) => follow(stream(client)));
    await expect
      .poll(() => [kept, removed, narrowed].map(({ seen }) => seen.at(-1)?.type))
      .toEqual(Array(3).fill("caught_up"));
    const added = mintToken("added", "write", []);

    writeFileSync(file, "not a token line");
    server.child.signal("SIGHUP");
    await server.child.printed(/tokens not reloaded/);
    await write(clients[1]);

    writeFileSync(file, [lines.kept, `${lines.narrowed}elsewhere`, added.line].join("\n"));
    server.child.signal("SIGHUP");

    expect(await removed.ended).toMatchObject({ reason: "UNAUTHENTICATED" });
    expect(await narrowed.ended).toMatchObject({ reason: "FORBIDDEN" });
    await expect(write(clients[1])).rejects.toThrow("UNAUTHENTICATED");
    await write(as(added.token));
    await expect
      .poll(() => kept.seen.filter(({ type }) => type === "message" || type === "post").length)
      .toBe(2);
    expect(retries).not.toContain(tokens.kept);
    for (const token of Object.values(tokens)) expect(server.child.stdout).not.toContain(token);
  },
);
