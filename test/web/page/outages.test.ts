import { expect } from "vitest";
import { commandsOf } from "../../cli/support.js";
import { startNats } from "../../support/nats-server.js";
import { Service, startService } from "../../support/service.js";
import { boardClient, startWeb } from "../support.js";
import { fleetOf, postTexts, ROWS, shared, shows, test, testEachLook } from "./browser.js";
import { startProxy } from "./proxy.js";

test("the page says when it is cut off, and misses and doubles nothing across restarts", async ({
  scope,
  page,
}) => {
  const board = await Service.create(scope, "board");
  const settings = { board: board.address, rows: ROWS };
  const web = await startWeb(scope, settings);
  const fleet = fleetOf(boardClient(scope, board.address), web.url, "default");
  const sees = (...texts) => expect.poll(() => postTexts(page)).toEqual(texts);
  await page.goto(web.url);
  await shows(page, "The board is away");
  await board.start();
  await fleet.post("w", "one");
  await sees("one");

  await board.child.kill();
  await shows(page, "Disconnected");
  await sees("one");
  await page.getByRole("textbox", { name: "Post to the board" }).fill("two");
  await page.keyboard.press("Enter");
  await shows(page, /Not confirmed/);
  await board.start();
  await page.keyboard.press("Enter");
  await sees("two", "one");

  await web.child.kill();
  await shows(page, "Disconnected");
  await fleet.post("w", "three");
  await startWeb(scope, { ...settings, port: web.port });
  await shows(page, "Live");
  await fleet.post("w", "four");
  await sees("four", "three", "two", "one");

  await board.restart("SIGKILL", { store: "none" });
  await fleet.post("w", "not stored");
  await shows(page, "Live-only");
  await sees("not stored");
  await page.getByRole("link", { name: "Rooms" }).click();
  await shows(page, "The chat store is not part of this page");
});

test("a post whose answer was lost is posted once when it is sent again after a reload", async ({
  page,
  fleet,
}) => {
  await fleet.post("w", "one");
  await page.goto(fleet.link);
  const box = page.getByRole("textbox", { name: "Post to the board" });
  await page.route("**/api/say", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await box.fill("two");
  await box.press("Enter");
  await shows(page, /Not confirmed/);

  await page.reload();
  await box.press("Enter");
  await expect.poll(() => box.inputValue()).toBe("");
  await fleet.post("w", "three");
  await expect.poll(() => postTexts(page)).toEqual(["three", "two", "one"]);
});

testEachLook("a proxy's error page is told as that, with its status", async ({ scope, page, fleet }) => {
  const proxy = await startProxy(scope, shared.url);
  await fleet.post("w", "one");
  await page.goto(`${proxy.url}?session=${fleet.session}`);
  await shows(page, "one");

  proxy.answerCalls(502);
  await shows(page.locator(".banner"), /Something between this browser and .* answered with HTTP 502/);
  await page.getByRole("textbox", { name: "Post to the board" }).fill("two");
  await page.keyboard.press("Enter");
  await shows(page.getByRole("alert"), /Not confirmed.*HTTP 502/);

  await page.reload();
  await shows(page, "Something else answered");
  expect(await page.locator("main").innerText()).not.toMatch(/is away|does not answer/);
});

test("a sign-in page, blocked WebSockets, a dead server and no network are told apart", async ({
  scope,
  page,
  fleet,
}) => {
  const proxy = await startProxy(scope, shared.url);
  const banner = page.locator(".banner");
  await fleet.post("w", "one");
  await page.goto(`${proxy.url}?session=${fleet.session}`);
  await shows(page, "one");

  proxy.answerCalls(302, { location: "/sign-in" });
  await shows(banner, /answered with a redirect, perhaps to sign in/);
  proxy.answerCalls(200);
  await shows(banner, /answered with HTTP 200/);
  proxy.answerCalls(401, { "content-type": "application/json" }, '{"error":"sign in"}');
  await shows(banner, /answered with HTTP 401/);
  proxy.refuseSockets();
  await shows(banner, /does not pass WebSockets/);
  proxy.pass();
  await shows(page, "Live");

  await page.context().setOffline(true);
  await shows(banner, /This browser is offline/);
  await page.context().setOffline(false);
  await shows(page, "Live");

  proxy.stop();
  await shows(banner, /The page's server does not answer/);
});

test("a board whose store fails is not said to be away, nor its session to be missing", async ({
  scope,
  page,
}) => {
  const nats = await startNats(scope, { sync: false });
  const board = await startService(scope, "board", { store: "jetstream", nats_url: nats.url });
  const { url } = await startWeb(scope, { board: board.address, rows: ROWS });
  await nats.kill();

  await page.goto(`${url}?session=unread`);

  await shows(page, /The board's store is failing/);
  expect(await page.locator("main").innerText()).not.toMatch(/is away|There is no session/);
});

test("a screen that cannot be drawn says so, and the others still work", async ({ scope, fleet }) => {
  // The usual page fails its test when a script throws.
  const page = await shared.browser.newPage();
  scope.defer(() => page.close());
  await fleet.post("w", "one");
  await page.route("**/api/rooms", (route) => route.fulfill({ json: { items: 7 } }));
  await page.goto(`${fleet.link}&view=rooms`);
  await shows(page, "This screen could not be drawn");
  expect(await page.title()).toBe("Rooms · Postroom");

  await page.getByRole("link", { name: "Board" }).click();

  await shows(page, "one");
  expect(await page.title()).toContain(`Board · ${fleet.session} · Postroom`);
});

test("the page says how many NATS posts were lost while the board was down", async ({ scope, page }) => {
  const nats = await startNats(scope, { sync: false });
  const board = await startService(scope, "board", { nats_url: nats.url, retention_seconds: 1 });
  const agent = await nats.connect();
  const { streams } = await agent.jetstreamManager();
  await board.child.kill();
  for (const text of ["one", "two"]) agent.publish("default.board.post", JSON.stringify({ text }));
  await expect.poll(async () => (await streams.info("postroom-board-intake")).state.first_seq).toBe(3);

  await board.start();
  await page.goto((await startWeb(scope, { board: board.address, rows: ROWS })).url);

  await shows(page, /2 NATS messages were lost unread/);
});

test("the page and the commands say that a text was cut", async ({ scope, page }) => {
  const nats = await startNats(scope, { sync: false });
  const board = await startService(scope, "board", { nats_url: nats.url, text_bytes_max: 1024 });
  const post = { pane_id: "p", kind: "question", text: "x".repeat(3072) };
  (await nats.connect()).publish("default.board.post", JSON.stringify(post));

  await page.goto((await startWeb(scope, { board: board.address, rows: ROWS })).url);

  for (const pane of [".needs", ".feed"]) await shows(page.locator(pane), /last 2 KiB were cut off/);
  for (const words of ["tail", "posts", "questions"])
    expect((await commandsOf(scope, "board", board)(words)).stdout).toContain("last 2.0 KiB were cut off");
});
