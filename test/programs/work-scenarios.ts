import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/test.js";
import { startFleet } from "./fleet.js";

const CART = "src/cart.ts";
const TASK = { id: "cart", title: "Sum the cart", files: [CART] };

/** A fleet whose repository has a cart, and a lead that is a script. */
async function startShop(scope, program) {
  const fleet = await startFleet(scope, program);
  const { project } = fleet.home;
  mkdirSync(join(project, "src"));
  writeFileSync(join(project, CART), "old\n");
  const lead = { project, paneId: "lead" };
  const task = async (id) => (await fleet.client.listTasks({ project })).tasks.find((one) => one.id === id);
  return {
    fleet,
    project,
    lead,
    task,
    cart: () => existsSync(join(project, CART)) && readFileSync(join(project, CART), "utf8"),
  };
}

/** The tests of tasks and held files that both agent programs must pass. */
export function testWork(program) {
  const { boardCall, editCalls } = program;

  test("an edit of a file that another holds is denied, and the holder's own goes through", async ({
    scope,
  }) => {
    const { fleet, project, lead, cart } = await startShop(scope, program);
    const { terminal, paneId } = await fleet.startAgent("till", program.editArgs);
    await fleet.client.addTasks({ ...lead, tasks: [TASK] });
    await fleet.client.takeTask({ project, paneId: "bob" });
    const ways = editCalls(CART, project);

    for (const [done, steps] of ways.entries()) {
      const heard = await fleet.turn(() => terminal.enter(`Change it, try ${done}.`), ...steps);
      expect(heard.split("is held by bob, for task cart.").length - 1, JSON.stringify(steps)).toBe(done + 1);
      await fleet.shows(paneId, { state: "idle", note: "" });
      expect(cart()).toBe("old\n");
    }

    const child = "Change the cart for me.";
    fleet.model.script(
      ...[...ways[0], { text: "I may not." }].map((step) => ({ ...step, when: `"text":"${child}` })),
    );
    await fleet.turn(() => terminal.enter("Get help."), program.spawnCall(child));
    const helped = fleet.model.requests
      .map((request) => JSON.stringify(request))
      .findLast((text) => text.includes(`"text":"${child}`));
    expect(helped).toContain("is held by bob, for task cart.");
    await fleet.shows(paneId, { panes: 1, state: "idle" });
    expect(cart()).toBe("old\n");

    const handOver = { project, paneId: "bob", id: "cart", state: "active", toPaneId: paneId };
    await fleet.turn(() => fleet.client.updateTask(handOver));
    for (const [done, steps] of ways.entries()) {
      await fleet.shows(paneId, { state: "idle" });
      writeFileSync(join(project, CART), "old\n");
      await fleet.turn(
        async () => {
          await terminal.enter(`It is yours, try ${done}.`);
          // The hook does not stand in for the user's own rules, and by default only Claude Code's ask.
          if (!program.editPrompt) return;
          await terminal.shows(program.editPrompt);
          await terminal.confirm(program.editPrompt);
        },
        ...steps,
      );
      expect(cart(), JSON.stringify(steps)).not.toBe("old\n");
    }
  });

  test.for(["the program", "every process"])(
    "an idle worker is woken when a task becomes ready, which is ready again after SIGKILL of %s",
    async (victim, { scope }) => {
      const { fleet, lead, task } = await startShop(scope, program);
      const tasks = [
        { id: "schema", title: "Add the table" },
        { ...TASK, dependsOn: ["schema"] },
      ];
      await fleet.client.addTasks({ ...lead, tasks });
      // A take would make the lead a worker too, and the first to be offered the next task.
      await fleet.client.updateTask({ ...lead, id: "schema", state: "active", toPaneId: "lead" });
      let terminal;
      const start = async () => {
        terminal = await fleet.open(["Be a worker."]);
      };
      expect(await fleet.turn(start, boardCall("take_task"))).toContain("No task for you");
      const [{ paneId }] = await fleet.agents();
      await fleet.shows(paneId, { state: "idle" });

      const finish = () => fleet.client.updateTask({ ...lead, id: "schema", state: "done" });
      const heard = await fleet.turn(finish, boardCall("take_task"));
      for (const part of ["kind task-offer", "You have taken task cart"]) expect(heard).toContain(part);
      expect(await task("cart")).toMatchObject({ state: "active", paneId });
      await fleet.shows(paneId, { state: "idle" });

      // With every process gone, nothing is left to tell the board. The wait is the minute that is promised.
      if (victim === "the program") terminal.kill();
      else fleet.home.killAll();
      await expect
        .poll(() => task("cart"), { timeout: 60_000 })
        .toMatchObject({ state: "ready", paneId: "" });
    },
  );
}
