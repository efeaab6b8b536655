import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { expect } from "vitest";
import { reportEach } from "../../support/reports.js";
import { Scope } from "../../support/scope.js";
import { startService } from "../../support/service.js";
import { test as base } from "../../support/test.js";
import { launchBrowser } from "../launch-browser.js";
import { boardClient, chatClient, startWeb } from "../support.js";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** Small, so that a few hundred posts reach past what a tab keeps. */
export const ROWS = { tab_posts_max: 120, page_size: 50, refresh_ms: 500 };

/** One browser for the worker, and one set of services for a file's tests that neither stop them nor need their own conf. */
export const shared = {};

async function startServices(scope) {
  const [board, chat] = await Promise.all([
    startService(scope, "board"),
    startService(scope, "chat-store", { room_msgs_cliff: 80, allow_erase: true }),
  ]);
  shared.boardAddress = board.address;
  shared.board = boardClient(scope, board.address);
  shared.chat = chatClient(scope, chat.address);
  shared.url = (await startWeb(scope, { board: board.address, chat: chat.address, rows: ROWS })).url;
}

/** A fixture that every test gets, and that lasts for a "file" or a "worker". */
function lastingFor(span, start) {
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
  const fixture = async ({}, use) => {
    const scope = new Scope();
    await start(scope)
      .then(use)
      .finally(() => scope.close());
  };
  return [fixture, { scope: span, auto: true }];
}

let sessions = 0;

export const test = base.extend({
  sharedBrowser: lastingFor("worker", async (scope) => {
    shared.browser = await launchBrowser(scope);
  }),
  sharedServices: lastingFor("file", startServices),
  /** A tab with nothing stored. The test fails if a script throws, breaks the policy, or fetches from elsewhere. */
  page: async ({ scope }, use) => {
    const context = await shared.browser.newContext({ viewport: { width: 1280, height: 800 } });
    scope.defer(() => context.close());
    const page = await context.newPage();
    page.setDefaultTimeout(60_000);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on(
      "request",
      (request) =>
        /^(blob:)?https?:\/\/(127\.0\.0\.1|localhost):/.test(request.url()) || faults.push(request.url()),
    );
    await use(page);
    expect(faults).toEqual([]);
  },
  /** A new session on the shared board. */
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
  fleet: ({}, use) => use(fleetOf(shared.board, shared.url, `s${++sessions}`)),
});

const LOOKS = [
  { name: "wide", width: 1280, schemes: ["light", "dark"] },
  { name: "phone", width: 360, schemes: ["dark", "light"] },
];

/** Runs a test on a wide screen and at a phone's width. What it leaves on show must pass axe, in light and in dark. */
export function testEachLook(title, run) {
  for (const { name, width, schemes } of LOOKS) {
    test(`${title} (${name})`, async ({ page, fleet, scope }) => {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme: schemes[0] });
      await run({ page, fleet, scope, phone: name === "phone" });
      for (const colorScheme of schemes) {
        await page.emulateMedia({ colorScheme });
        await expectAccessible(page);
      }
    });
  }
}

export function fleetOf(board, url, session) {
  const post = (paneId, text, more) => board.post({ session, paneId, persona: paneId, text, ...more });
  return {
    session,
    link: `${url}?session=${session}`,
    post,
    /** Posts `<prefix> 1` and so on. */
    postMany: (count, prefix, more) =>
      Promise.all(Array.from({ length: count }, (_, index) => post("w", `${prefix} ${index + 1}`, more))),
    report: (paneId, events, more) => reportEach(board, paneId, events, { session, ...more }),
    call: (method, request) => board[method]({ session, ...request }),
  };
}

/** A session on a board of its own, where an agent at work soon counts as silent. */
export async function quietFleet(scope) {
  const { address } = await startService(scope, "board", { silent_after_ms: 1500 });
  const { url } = await startWeb(scope, { board: address, rows: ROWS });
  return fleetOf(boardClient(scope, address), url, "quiet");
}

export const feedOf = (page) => page.locator(".feed");
export const postTexts = (page) => page.locator(".feed .post .prose").allInnerTexts();
export const shows = (place, text) =>
  place
    .getByText(text, { exact: typeof text === "string" })
    .first()
    .waitFor();

/** The ordinals of the posts whose text can be seen: it is in the window, and nothing lies over it. */
export const onScreen = (page) =>
  page.locator(".feed .post-body").evaluateAll((texts) =>
    texts
      .filter((text) => {
        const { left, top } = text.getBoundingClientRect();
        return text.contains(document.elementFromPoint(left + 30, top + 8));
      })
      .map((text) => Number(text.parentElement.dataset.ordinal)),
  );

/** The next such call is carried out, and its answer never arrives. */
export function loseAnswer(page, name) {
  return page.route(`**/api/${name}`, (route) => route.fetch().then(() => route.abort()), { times: 1 });
}

export async function expectAccessible(page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(AXE);
  // Every rule still runs. This spares axe from describing each element that passes.
  const violations = await page.evaluate(
    "axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations)",
  );
  expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
  const overflowing = await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll(".board, .rooms, .centred, .pane-body, .top")]
      .filter((element) => element.scrollWidth > element.clientWidth)
      .map((element) => element.className),
  );
  expect(overflowing).toEqual([]);
}
