import { expect } from "vitest";
import { startGuarded } from "../../access/support.js";
import { commandsOf } from "../../cli/support.js";
import { startNats } from "../../support/nats-server.js";
import { Service, startService } from "../../support/service.js";
import { boardClient, startWeb } from "../support.js";
import { expectAccessible, fleetOf, postTexts, ROWS, shows, test } from "./browser.js";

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

test("the page asks for a token, and has its rights and never the server's", async ({ scope, page }) => {
  const { address, tokens } = await startGuarded(scope, "board", {
    root: ["admin"],
    viewer: ["look", "def"],
  });
  const web = await startWeb(scope, { board: address, env: { POSTROOM_TOKEN: tokens.root } });
  await boardClient(scope, address, { token: tokens.root }).post({ paneId: "w", text: "private" });
  const urls = [];
  page
    .on("request", (request) => urls.push(request.url()))
    .on("websocket", (socket) => urls.push(socket.url()));
  const enter = async (token) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  await page.goto(web.url);
  await shows(page, "The board asks for a token");
  await expectAccessible(page);

  await enter("wrong");
  await shows(page, "That token was not accepted.");
  await enter(` ${tokens.viewer} `);
  await shows(page, "private");
  await page.reload();
  await page.getByRole("textbox", { name: "Post to the board" }).fill("not allowed\n");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").waitFor();
  await page.getByLabel("Delete session").click();
  await page.getByRole("button", { name: "Delete", exact: true }).click();
  await shows(page, /Not deleted/);

  expect(await postTexts(page)).toEqual(["private"]);
  await page.goto(`${web.url}?session=other`);
  await shows(page, "You may not see this");
  expect([...urls, web.child.stdout, web.child.stderr].join()).not.toContain(tokens.viewer);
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
