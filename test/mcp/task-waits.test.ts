import { expect } from "vitest";
import { startProxy } from "../support/proxy.js";
import { postroomBin, startService } from "../support/service.js";
import { test } from "../support/test.js";
import { crewOn } from "./support.js";

/** A board of the test's own, and an agent that reaches it through a proxy. */
async function proxiedCrew(scope, options) {
  const service = await startService(scope, "board");
  const proxy = await startProxy(scope, Number(service.address.split(":")[1]));
  const crew = crewOn(scope, service, "s");
  const env = { ...crew.env, POSTROOM_PANE: "ann", POSTROOM_BOARD_ADDRESS: proxy.address };
  return { service, proxy, crew, ...(await crew.mcp("ann", { env, ...options })) };
}

/** Without hooks, a take that finds nothing leaves its pane idle. */
const isWaiting = (crew) => expect.poll(() => crew.agent("ann")).toMatchObject({ state: "idle" });

test("a wait outlasts a restart of the board, and ends with a task that is added or handed over", async ({
  scope,
}) => {
  const { service, crew, call } = await proxiedCrew(scope);
  const first = call("take_task", { wait_seconds: 50 });
  await isWaiting(crew);
  await service.restart();
  await crew.plan({ id: "a" });
  expect(await first).toMatch(/^You have taken task a/);

  await crew.update("ann", "a", { toPaneId: "bob" });
  await crew.board.setStatus({ session: crew.session, paneId: "ann", state: "working" });
  const second = call("take_task", { wait_seconds: 50 });
  await isWaiting(crew);
  await crew.update("bob", "a", { state: "review", toPaneId: "ann" });
  expect(await second).toMatch(/^You hold task a, to review/);
});

test("a cancelled wait takes no task", async ({ scope }) => {
  const { crew, call } = await proxiedCrew(scope);
  const cancel = new AbortController();
  const waiting = call("take_task", { wait_seconds: 50 }, { signal: cancel.signal });
  await isWaiting(crew);

  cancel.abort();
  await expect(waiting).rejects.toThrow();
  await call("who");
  await crew.plan({ id: "a" });

  expect(await call("tasks")).toMatch(/- a: ready$/m);
});

test("a task that was taken for a cancelled call goes back before the agent's next call", async ({
  scope,
}) => {
  const { proxy, crew, call } = await proxiedCrew(scope);
  const cancel = new AbortController();
  const waiting = call("take_task", { wait_seconds: 50 }, { signal: cancel.signal });
  await isWaiting(crew);
  // Once the task is taken, the server's reading of its thread is held up until the call is cancelled.
  const cancelled = waiting.catch(() => {});
  proxy.beforeRequest = async () => {
    if ((await crew.task("a"))?.state === "active") await cancelled;
  };
  await crew.plan({ id: "a" });
  await expect.poll(() => crew.task("a")).toMatchObject({ state: "active", paneId: "ann" });

  cancel.abort();

  expect(await call("tasks")).toMatch(/- a: ready$/m);
});

test("a take whose answer was lost gives the same task when it is repeated, even to a subagent", async ({
  scope,
}) => {
  const args = [postroomBin, "mcp", "--timeout", "2"];
  const { proxy, crew, call, fail } = await proxiedCrew(scope, { args });
  const mark = { postroom_subagent: "a9" };
  await expect.poll(() => call("who").catch(String)).toMatch(/^You are ann/);
  await crew.plan({ id: "a" }, { id: "b" });
  // Of the server's requests, only a take has a UUID: its idempotency key.
  proxy.beforeRequest = (chunk) =>
    /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/.test(chunk) && proxy.holdAnswers();

  const afterFailure = async () => {
    expect(await fail("take_task", mark)).toMatch(/cannot be reached.*repeat this call/);
    return crew.task("a");
  };
  await expect.poll(afterFailure).toMatchObject({ state: "active" });
  proxy.beforeRequest = undefined;
  proxy.cut().mend();

  await expect.poll(() => call("take_task", mark).catch(String)).toMatch(/^You have taken task a/);
  expect(await crew.task("b")).toMatchObject({ state: "ready" });
});
