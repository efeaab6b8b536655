import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, constants, createServer } from "node:http2";
import { expect } from "vitest";
import { startWeb } from "../support.js";
import { fleetOf, postTexts, shared, shows, test, testEachLook } from "./browser.js";

const ASK = { kind: "question", threadId: "asker/q" };

const dialogOf = (page) => page.getByRole("dialog");
const deleteButton = (page) => page.getByRole("button", { name: "Delete", exact: true });
const choose = (page, { session }) => page.getByLabel("Session", { exact: true }).selectOption(session);
const stored = async (fleet) => (await fleet.call("getStats")).storedPosts;
const neighbourOf = ({ session }, suffix = "-other") => fleetOf(shared.board, shared.url, session + suffix);

function gate() {
  let resolve;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

async function openDelete(page) {
  await page.getByLabel("Delete session").click();
  await page.getByRole("button", { name: "Delete", exact: true, disabled: false }).waitFor();
}

test("a session is switched to, exported and deleted, and then said to be deleted", async ({
  page,
  fleet,
}) => {
  await fleet.post("w", "worth keeping");
  await page.goto(`${fleet.link}-mistyped`);
  await shows(page, `There is no session “${fleet.session}-mistyped”`);
  await choose(page, fleet);
  await shows(page, "worth keeping");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByLabel("Export session").click(),
  ]);
  await openDelete(page);
  await deleteButton(page).click();

  await shows(page.locator(".welcome"), `“${fleet.session}” was deleted`);
  await page.reload();
  await shows(page.locator(".welcome"), `“${fleet.session}” was deleted`);
  await fleet.call("importSession", { chunks: readFileSync(await download.path()) });
  await shows(page, "worth keeping");
});

test("a page says that its session was deleted elsewhere, and follows the next of that name", async ({
  page,
  fleet,
}) => {
  await fleet.post("asker", "Old question", ASK);
  await page.goto(fleet.link);
  await shows(page.locator(".needs"), "Old question");

  await fleet.call("deleteSession");

  await shows(page, `“${fleet.session}” was deleted`);
  await page.getByRole("link", { name: "Tasks" }).click();
  await shows(page.locator(".banner"), `“${fleet.session}” was deleted.`);
  await page.goBack();
  await fleet.post("w", "afresh", { kind: "task-done" });
  await expect.poll(() => postTexts(page)).toEqual(["afresh"]);
  await shows(page, "Nothing needs you");
});

test("a session that is deleted and at once written to is said to have begun again", async ({
  page,
  fleet,
}) => {
  const remade = gate();
  let sockets = 0;
  await page.routeWebSocket("**/api/follow", async (socket) => {
    if (sockets++ > 0) await remade.promise;
    socket.connectToServer();
  });
  await fleet.post("w", "old");
  await page.goto(fleet.link);
  await shows(page, "old");

  await fleet.call("deleteSession");
  remade.resolve(await fleet.post("w", "new"));

  await shows(page, "This session has begun again.");
  await expect.poll(() => postTexts(page)).toEqual(["new"]);
});

testEachLook("the delete dialog stays with its session through Back and Forward", async ({ page, fleet }) => {
  const doomed = neighbourOf(fleet, `-${"long".repeat(14)}:${"name".repeat(8)}`);
  await Promise.all([fleet.post("w", "keep me"), doomed.post("w", "drop me")]);
  await page.goto(`${fleet.link}&view=rooms`);
  await page.getByRole("link", { name: "Board", exact: true }).click();
  await choose(page, doomed);
  await shows(page, "drop me");
  await openDelete(page);

  await page.goBack();
  await page.goBack();
  await page.goForward();
  await shows(page, "keep me");
  await shows(dialogOf(page), `Delete “${doomed.session}”?`);
  await deleteButton(page).dblclick();

  await shows(dialogOf(page), `“${doomed.session}” was deleted`);
  expect([await stored(fleet), await stored(doomed)]).toEqual([1, 0]);
  expect(page.url()).toBe(fleet.link);
});

test("a delete whose answer is lost is not confirmed, and spares a new session of that name", async ({
  page,
  fleet,
}) => {
  await fleet.post("w", "old");
  await page.goto(fleet.link);
  await openDelete(page);
  await page.route("**/api/lookAtSession", (route) => route.abort());
  await page.route("**/api/deleteSession", (route) => route.fetch().then(() => route.abort()));

  await deleteButton(page).click();

  await shows(dialogOf(page), /^Not confirmed/);
  expect(await deleteButton(page).isDisabled()).toBe(true);
  await fleet.post("w", "new");
  await page.unroute("**/api/lookAtSession");
  await shows(dialogOf(page), /seems to be a new one/);
  expect(await deleteButton(page).count()).toBe(0);
  expect(await stored(fleet)).toBe(1);
});

test("a delete that never arrived can be tried again, though the session goes on", async ({
  page,
  fleet,
}) => {
  await fleet.post("w", "one");
  await page.goto(fleet.link);
  await openDelete(page);
  await page.route("**/api/deleteSession", (route) => route.abort(), { times: 1 });
  await deleteButton(page).click();
  await shows(dialogOf(page), /^Not confirmed.*The session is still there/);

  await fleet.post("w", "two");
  await deleteButton(page).click();

  await shows(page.locator(".welcome"), `“${fleet.session}” was deleted`);
});

test.for([
  ["with posts", (fleet) => fleet.post("w", "text")],
  ["with only an agent", (fleet) => fleet.call("setStatus", { paneId: "w", state: "working" })],
])("a delete on its way spares a session %s that has replaced its own", async ([, fill], { page, fleet }) => {
  await fill(fleet);
  await page.goto(fleet.link);
  await openDelete(page);
  await page.route("**/api/deleteSession", async (route) => {
    await fleet.call("deleteSession");
    await fill(fleet);
    await route.continue();
  });

  await deleteButton(page).click();

  await shows(dialogOf(page), /seems to be a new one/);
  expect(await fleet.call("deleteSession")).toEqual({ deleted: true });
});

test("the page's server does not repeat a delete whose answer it lost", async ({ scope, page, fleet }) => {
  const board = connect(`http://${shared.boardAddress}`);
  const relay = createServer().on("stream", (stream, headers) => {
    const onward = stream.on("error", () => {}).pipe(board.request(headers).on("error", () => {}));
    onward.on("response", async (answer) => {
      if (headers[":path"].endsWith("/DeleteSession")) {
        await fleet.post("w", "new");
        stream.close(constants.NGHTTP2_CANCEL);
      } else if (!stream.destroyed) {
        const trailers = new Promise((resolve) => onward.once("trailers", resolve));
        stream.respond(answer, { waitForTrailers: true });
        stream.on("wantTrailers", () => trailers.then((all) => stream.destroyed || stream.sendTrailers(all)));
        onward.pipe(stream);
      }
    });
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  scope.defer(() => [board.destroy(), relay.close()]);
  const { url } = await startWeb(scope, { board: `127.0.0.1:${relay.address().port}` });
  await fleet.post("w", "old");
  await page.goto(`${url}?session=${fleet.session}`);
  await openDelete(page);

  await deleteButton(page).click();

  await shows(dialogOf(page), /seems to be a new one/);
  expect(await stored(fleet)).toBe(1);
});

test("a bare link leads to a session that has posts, but not away from one that was deleted", async ({
  page,
  fleet,
}) => {
  const usual = fleetOf(shared.board, shared.url, "default");
  await fleet.post("w", "elsewhere");
  await page.goto(shared.url);
  await page.waitForURL(/session=/);
  await usual.post("w", "here");
  await page.goto(shared.url);
  await shows(page, "here");

  await usual.call("deleteSession");

  await shows(page, "“default” was deleted");
  expect(page.url()).toBe(shared.url);
});

test("the delete dialog says when its session has gone meanwhile", async ({ page, fleet }) => {
  await fleet.post("w", "one");
  await page.goto(fleet.link);
  await openDelete(page);

  await fleet.call("deleteSession");

  await shows(dialogOf(page), `“${fleet.session}” is gone`);
});

test("an export that breaks off is not saved, and its error names its session", async ({ page, fleet }) => {
  const other = neighbourOf(fleet);
  await Promise.all([fleet.post("w", "one"), other.post("w", "elsewhere")]);
  const [downloads, moved] = [[], gate()];
  page.on("download", (download) => downloads.push(download));
  await page.route("**/api/exportSession", async (route) => {
    const response = await route.fetch();
    await moved.promise;
    await route.fulfill({ response, body: (await response.text()).replace(/.*\n$/, "") });
  });
  await page.goto(fleet.link);
  await page.getByLabel("Export session").dblclick();

  moved.resolve(await choose(page, other));

  await shows(dialogOf(page), `“${fleet.session}” was not exported`);
  await shows(dialogOf(page), /broke off/);
  expect(downloads).toEqual([]);
});
