import { expect } from "vitest";
import { DURABLE_STORES, startBoardOn } from "../board/support.js";
import { jsonLines } from "../cli/support.js";
import { fleetOn } from "../mcp/support.js";
import { test } from "../support/test.js";

test.for(DURABLE_STORES)(
  "three agents and a person work through a board on %s, across a SIGKILL",
  async (store, { scope }) => {
    const { service } = await startBoardOn(scope, store);
    const fleet = fleetOn(scope, service);
    const [ann, bob] = await Promise.all([fleet.mcp("ann"), fleet.mcp("bob")]);
    const who = async () => jsonLines(await fleet.run("who --json"));
    const claiming = { name: "claim", arguments: { name: "src/parser.ts" } };

    const race = await Promise.all([ann, bob].map(({ client }) => client.callTool(claiming)));
    expect(race.filter(({ isError }) => isError)).toHaveLength(1);
    const [winner, loser, winnerName] = race[0].isError ? [bob, ann, "bob"] : [ann, bob, "ann"];

    await fleet.hook("cat", "PermissionRequest", { tool_name: "Bash" });
    await bob.call("post", { text: "Please run the linter.", to: "cat" });
    const asking = ann.call("ask", { text: "Postgres or SQLite?", wait_seconds: 50 });
    await expect.poll(async () => (await fleet.agent("ann")).state).toBe("blocked");

    await service.restart("SIGKILL");

    const blocked = (await who()).filter(({ state }) => state === "blocked");
    expect(blocked.map(({ paneId }) => paneId).sort()).toEqual(["ann", "cat"]);
    expect(await fleet.run("reply 2 SQLite. --pane lead")).toMatchObject({ code: 0 });
    expect(await asking).toMatch(/#3 from .*lead.* to you.*\n> SQLite\./);
    const { hookSpecificOutput } = await fleet.hook("cat", "PostToolUse", { tool_name: "Bash" });
    expect(hookSpecificOutput.additionalContext).toMatch(/#1 from bob to you.*\n> Please run the linter\./);

    await service.restart("SIGKILL");

    const agents = Object.fromEntries((await who()).map((agent) => [agent.paneId, agent]));
    expect(agents.ann).toMatchObject({ state: "working", unread: 0, readOrdinal: 3 });
    expect(agents.cat).toMatchObject({ state: "working", unread: 0, readOrdinal: 1 });
    expect((await fleet.run("tail")).stdout).toContain("→ ann (read): SQLite.");
    expect(await ann.call("inbox")).toBe("No unread posts.");
    expect(await fleet.hook("cat", "PostToolUse")).toBeUndefined();
    expect(await loser.fail("claim", claiming.arguments)).toContain(`is held by ${winnerName}`);
    await winner.call("release", claiming.arguments);
    expect(await loser.call("claim", claiming.arguments)).toMatch(/^You hold/);
  },
);
