import { writeFileSync } from "node:fs";
import { expect } from "vitest";
import { startGuarded } from "../../access/support.js";
import { startService } from "../../support/service.js";
import { boardClient, startWeb } from "../support.js";
import { postTexts, ROWS, shows, test, testEachLook } from "./browser.js";

const GRANTS = { root: ["admin"], ann: ["write"], bob: ["write"], viewer: ["look", "def"] };

const boxOf = (page) => page.getByRole("textbox", { name: "Post to the board" });
const storedKeys = (page) =>
  page.evaluate(() => [...Object.keys(localStorage), ...Object.keys(sessionStorage)]);

async function enter(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

/** Both services, which ask for the same tokens, and a page. `allow` leaves only these holders with the board. */
async function startLocked(scope) {
  const { server, address, tokens, lines, file } = await startGuarded(scope, "board", GRANTS);
  const chat = await startService(scope, "chat-store", { auth_tokens_file: file });
  const env = { POSTROOM_TOKEN: tokens.root };
  const web = await startWeb(scope, { board: address, chat: chat.address, rows: ROWS, env });
  const clientOf = (holder) => boardClient(scope, address, { token: tokens[holder] });
  const root = clientOf("root");
  await root.post({ paneId: "w", text: "private" });
  const accepts = (client) => client.getStats().then(Boolean, () => false);
  const allow = async (...holders) => {
    writeFileSync(file, ["root", ...holders].map((holder) => lines[holder]).join("\n"));
    server.child.signal("SIGHUP");
    for (const [holder, client] of ["ann", "bob"].map((holder) => [holder, clientOf(holder)]))
      await expect.poll(() => accepts(client)).toBe(holders.includes(holder));
  };
  return { web, tokens, root, allow };
}

test("the page has the rights of the person's token, and never the server's", async ({ scope, page }) => {
  const { web, tokens } = await startLocked(scope);
  const urls = [];
  page
    .on("request", (request) => urls.push(request.url()))
    .on("websocket", (socket) => urls.push(socket.url()));
  await page.goto(web.url);
  await shows(page, "The board asks for a token");

  await enter(page, ` ${tokens.viewer} `);
  await shows(page, "private");
  await page.reload();

  await expect.poll(() => postTexts(page)).toEqual(["private"]);
  expect(await page.getByLabel(/(Export|Delete) session/).count()).toBe(0);
  await page.goto(`${web.url}?session=other`);
  await shows(page, "You may not see this");
  await enter(page, tokens.root);
  await shows(page, "There is no session “other”");
  expect([...urls, web.child.stdout, web.child.stderr].join()).not.toContain(tokens.viewer);
});

test("a refused token is tried again, and a mistyped one sticks nowhere", async ({ scope, page }) => {
  const { web, tokens, allow } = await startLocked(scope);
  await allow();
  await page.goto(web.url);
  await enter(page, "mistyped");
  await shows(page, "That token was not accepted.");
  await enter(page, tokens.ann);
  await shows(page, "That token was not accepted.");

  await allow("ann");
  await enter(page, tokens.ann);

  await shows(page, "private");
  await Promise.all([
    page.waitForResponse((response) => response.url().endsWith("/api/rooms") && response.ok()),
    page.getByRole("link", { name: "Rooms" }).click(),
  ]);
});

testEachLook("a revoked token is asked for again, and its draft waits for it", async ({ scope, page }) => {
  const { web, tokens, allow } = await startLocked(scope);
  await page.goto(web.url);
  await enter(page, tokens.ann);
  await boxOf(page).fill("half a thought");

  await allow("bob");
  await shows(page, /may have been revoked/);
  await allow("ann", "bob");
  await enter(page, tokens.ann);
  await expect.poll(() => boxOf(page).inputValue()).toBe("half a thought");

  await allow("bob");
  await enter(page, tokens.bob);
  await shows(page, "private");
  await expect.poll(() => boxOf(page).inputValue()).toBe("half a thought");

  await allow();
  await shows(page, "The board asks for a token");
});

test("forgetting a token forgets all but the name and the theme", async ({ scope, page }) => {
  const { web, tokens, root } = await startLocked(scope);
  for (const paneId of ["a", "b"])
    await root.post({ paneId, kind: "question", threadId: `${paneId}/q`, text: "May I?" });
  await page.goto(web.url);
  await enter(page, tokens.ann);
  await page
    .getByRole("button", { name: /^Dismiss/ })
    .first()
    .click();
  await boxOf(page).fill("half a thought");
  await page.locator(".you").click();
  await page.getByLabel("Theme", { exact: false }).last().selectOption("dark");
  await page.getByRole("textbox", { name: "Your name" }).fill("Ann");
  await page.keyboard.press("Enter");
  expect(await page.title()).toMatch(/^\(/);

  await page.locator(".you").click();
  await page.getByRole("button", { name: "Forget my token" }).click();

  await shows(page, "The board asks for a token");
  expect((await storedKeys(page)).sort()).toEqual(["postroom:name", "postroom:theme"]);
  expect(await page.title()).toBe("Board · default · Postroom");
  await enter(page, tokens.ann);
  expect(await boxOf(page).inputValue()).toBe("");
});

test("a tab follows what another stores, and does not write over it", async ({ page, fleet }) => {
  for (const paneId of ["a", "b", "c"])
    await fleet.post(paneId, "May I?", { kind: "question", threadId: `${paneId}/q` });
  const tabs = [page, await page.context().newPage()];
  for (const tab of tabs) await tab.goto(fleet.link);
  const questionsIn = (tab) => tab.locator(".need", { hasText: "May I?" });

  for (const [place, tab] of tabs.entries()) {
    await questionsIn(tab)
      .first()
      .getByRole("button", { name: /^Dismiss/ })
      .click();
    for (const each of tabs) await expect.poll(() => questionsIn(each).count()).toBe(2 - place);
  }
});

test.for(["{", "7", '"é é"', "[null]", '[1,{"a":2}]', '{"board":"é é","chat-store":"","a":3}'])(
  "the page works with %s under every stored key",
  async (junk, { page, fleet }) => {
    await fleet.post("w", "one");
    await page.goto(fleet.link);
    await boxOf(page).fill("text");
    const keys = [
      "tokens",
      "name",
      "theme",
      "dismissed",
      "welcomes",
      "sessions",
      "task-drafts",
      "task-changes",
    ].map((key) => `postroom:${key}`);
    await page.addInitScript(
      ([keys, junk]) => {
        for (const key of keys) localStorage[key] = sessionStorage[key] = junk;
      },
      [[...keys, ...(await storedKeys(page))], junk],
    );

    await page.reload();

    await boxOf(page).fill("two");
    await page.keyboard.press("Enter");
    await shows(page.locator(".feed .post"), "two");
  },
);
