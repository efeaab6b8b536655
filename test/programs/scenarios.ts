import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { test } from "../support/test.js";
import { startFleet } from "./fleet.js";

/** That nothing happens cannot be waited for, so an idle agent is watched for this long. */
const QUIET_MS = 3000;
const CART = "src/cart.ts";
const QUESTION = "May I drop the column?";

/**
 * The tests that both agent programs must pass.
 *
 * The events of a question dialog, an API error, /resume inside Claude Code and `codex --no-daemon` were recorded from
 * the real programs, but not with a board connected. Nothing here runs MultiEdit, NotebookEdit, a foreground subagent,
 * a session sent to the background, an MCP server's elicitation dialog, or a waiter that is idle for days.
 */
export function testScenarios(program) {
  const { boardCall, shellCall } = program;

  test("an idle agent costs nothing, is woken by a post, asks, and is woken by the answer", async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, program);
    const { model, turn, shows } = fleet;
    const { paneId, heard } = await fleet.startAgent(CART);
    expect(JSON.stringify(model.requests[0])).toContain(paneId);
    expect(heard).toContain(CART);

    await sleep(QUIET_MS);
    expect(model.requests).toHaveLength(2);

    await turn(
      () => fleet.asPerson("post", "Tidy the schema.", "--to", paneId),
      boardCall("ask", { text: QUESTION, to: "human", wait_seconds: 1 }),
    );
    expect(JSON.stringify(model.requests[2])).toContain("> Tidy the schema.");
    await shows(paneId, { state: "blocked", unread: 0, questions: [QUESTION] });
    expect(await fleet.run("questions")).toContain(QUESTION);

    const [{ ordinal, threadId }] = (await fleet.client.listQuestions()).questions;
    const comment = {
      paneId: "peer",
      text: "I need to know too.",
      threadId,
      replyTo: ordinal,
      toPaneId: paneId,
    };
    expect(await turn(() => fleet.client.post({ post: comment }))).toContain("> I need to know too.");
    await shows(paneId, { state: "blocked", unread: 0, questions: [QUESTION] });

    expect(await turn(() => fleet.asPerson("reply", `${ordinal}`, "Keep it."))).toContain("> Keep it.");
    await shows(paneId, { panes: 1, state: "idle", unread: 0, claims: [CART], questions: [] });
    await sleep(QUIET_MS);
    expect(model.requests).toHaveLength(6);
    await fleet.run("doctor", program.name);
  });

  test("a permission prompt shows as blocked with its command, and Esc leaves the agent idle", async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, program);
    const { terminal, paneId } = await fleet.startAgent(CART);

    await fleet.turn(async () => {
      await terminal.enter("Make a file.");
      await terminal.shows(program.permissionPrompt);
      await fleet.shows(paneId, { state: "blocked", note: expect.stringContaining("touch granted") });
      await terminal.confirm(program.permissionPrompt);
    }, shellCall("touch granted"));
    await fleet.shows(paneId, { state: "idle", note: "" });
    expect(existsSync(join(fleet.home.project, "granted"))).toBe(true);

    fleet.model.script(shellCall("touch refused"));
    await terminal.enter("Make another.");
    await terminal.shows(program.permissionPrompt);
    await fleet.shows(paneId, { state: "blocked", note: expect.stringContaining("touch refused") });
    await terminal.confirm(program.permissionPrompt, "Escape");
    await fleet.shows(paneId, { state: "idle", note: "" });

    fleet.model.script({ text: "Never said.", after: new Promise(() => {}) });
    await terminal.enter("Think hard.");
    await expect.poll(fleet.model.stepsLeft).toBe(0);
    await fleet.shows(paneId, { state: "working" });
    terminal.press("Escape");
    await fleet.shows(paneId, { state: "idle" });
  });

  test("an agent keeps its pane and its work through a clear, a compaction and a resume", async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, program);
    const { turn, shows } = fleet;
    const { terminal, paneId } = await fleet.startAgent(CART);

    await terminal.enter("/clear");
    await terminal.hides(/Start work/);
    const cleared = await turn(() => terminal.enter("Where were we?"));
    expect(cleared).not.toContain("Start work.");
    expect(cleared).toContain(paneId);
    expect(cleared).toContain(CART);
    await shows(paneId, { panes: 1, state: "idle", claims: [CART] });

    await turn(
      () => fleet.asPerson("post", "Take the till too.", "--to", paneId),
      boardCall("claim", { name: "till" }),
    );
    await shows(paneId, { panes: 1, state: "idle", unread: 0, claims: [CART, "till"] });

    await turn(() => terminal.enter("/compact"));
    await terminal.shows(/compacted/i);
    const compacted = await turn(() => terminal.enter("And now?"));
    expect(compacted).toContain(paneId);
    expect(compacted).toContain(CART);
    await shows(paneId, { panes: 1, state: "idle", claims: [CART, "till"] });

    await terminal.enter(program.quit);
    await terminal.ended();
    await shows(paneId, { panes: 1, state: "left", claims: [] });

    const resumed = await fleet.open(program.resumeArgs);
    expect(await turn(() => resumed.enter("Carry on."))).toContain("And now?");
    await shows(paneId, { panes: 1, state: "idle" });
    expect(await turn(() => fleet.asPerson("post", "Welcome back.", "--to", paneId))).toContain(
      "> Welcome back.",
    );
    await shows(paneId, { panes: 1, state: "idle", unread: 0 });
  });

  test.for(["the program", "every process"])(
    "after SIGKILL of %s, the next agent in the folder has the work",
    async (victim, { scope }) => {
      const fleet = await startFleet(scope, program);
      const { turn, shows } = fleet;
      const { terminal, paneId } = await fleet.startAgent(CART);
      await turn(
        () => terminal.enter("Ask."),
        boardCall("ask", { text: QUESTION, to: "human", wait_seconds: 1 }),
      );
      await shows(paneId, { state: "blocked", questions: [QUESTION] });

      if (victim === "the program") {
        terminal.kill();
        await shows(paneId, { state: "left", claims: [], questions: [] });
      } else {
        // As in a power cut, nothing is left to tell the board. The next agent finds the death.
        fleet.home.killAll();
      }
      await fleet.client.post({ post: { paneId: "peer", text: "The tests are red.", toPaneId: paneId } });

      const again = await fleet.open();
      const before = fleet.model.requests.length;
      // Claude Code is woken by the post as soon as it starts.
      await turn(() => program.name === "codex" && again.enter("Start again."));
      const heard = JSON.stringify(fleet.model.requests[before]);
      for (const part of [paneId, CART, "> The tests are red."]) expect(heard).toContain(part);
      await shows(paneId, { panes: 1, died: false, unread: 0, claims: [CART], questions: [QUESTION] });
    },
  );

  test("two agents in one folder are two panes, and one wakes the other", async ({ scope }) => {
    const fleet = await startFleet(scope, program);
    const first = await fleet.startAgent(CART);
    const second = await fleet.startAgent("till");
    expect(second.paneId).not.toBe(first.paneId);

    fleet.model.script({ ...boardCall("release", { name: "till" }), when: "> Let go of the till." });
    fleet.model.script({
      ...boardCall("post", { text: "Let go of the till.", to: second.paneId }),
      when: "Tell it.",
    });
    await first.terminal.enter("Tell it.");
    await fleet.shows(second.paneId, { panes: 2, state: "idle", unread: 0, claims: [] });
    await fleet.shows(first.paneId, { state: "idle", claims: [CART] });

    await first.terminal.enter("/clear");
    await first.terminal.hides(/Start work/);
    // Codex does not say which of the two was cleared until it has unloaded the old conversation.
    if (program.name === "codex") await fleet.shows(first.paneId, { state: "left" });
    expect(await fleet.turn(() => first.terminal.enter("Who are you?"))).toContain(CART);
    await fleet.shows(first.paneId, { panes: 2, state: "idle", claims: [CART] });
  });

  test("a run that an agent starts from its shell ends, and leaves the agent's pane alone", async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, program);
    const { terminal, paneId } = await fleet.startAgent(CART);

    await fleet.turn(
      async () => {
        await terminal.enter("Start a child.");
        await terminal.shows(program.permissionPrompt);
        await terminal.confirm(program.permissionPrompt);
      },
      shellCall(program.childCommand),
      { text: "The child has run." },
    );
    expect(JSON.stringify(fleet.model.requests.at(-1))).toContain("The child has run.");
    await fleet.shows(paneId, { state: "idle", claims: [CART] });
    const others = (await fleet.agents()).filter((agent) => agent.paneId !== paneId);
    expect(others.map(({ state }) => state)).toEqual(["left"]);
  });

  test("an agent is working for as long as its subagent is", async ({ scope }) => {
    const fleet = await startFleet(scope, program);
    const { terminal, paneId } = await fleet.startAgent(CART);
    let finish;
    const after = new Promise((resolve) => {
      finish = resolve;
    });

    fleet.model.script(
      program.spawnCall("Count the files."),
      { text: "Nine.", when: '"text":"Count the files.', after },
      { text: "It has begun.", when: "Get help." },
    );
    await terminal.enter("Get help.");
    await terminal.shows(/It has begun/);
    await sleep(QUIET_MS);
    await fleet.shows(paneId, { panes: 1, state: "working" });
    finish();
    await fleet.shows(paneId, { panes: 1, state: "idle", claims: [CART] });
  });
}
