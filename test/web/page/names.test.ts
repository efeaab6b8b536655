import { expect } from "vitest";
import { shared, test, testEachLook } from "./browser.js";

const agentNames = async (page) => (await page.locator(".agent > .name").allInnerTexts()).sort();

testEachLook("any two agents have different names", async ({ page, fleet }) => {
  const panes = {
    "frontend-1": "",
    "frontend-2": "",
    a: "Lexer",
    b: "lexer",
    c: "d",
    d: "docs",
    e: "operator",
  };
  for (const [paneId, persona] of Object.entries(panes)) await fleet.post(paneId, "hello", { persona });
  await page.goto(`${fleet.link}&view=agents`);
  await expect
    .poll(() => agentNames(page))
    .toEqual(["Lexer (a)", "d (c)", "docs", "frontend-1", "frontend-2", "lexer (b)", "operator (e)"]);
});

test("a name that does not fit keeps what tells it apart, and is read and copied whole", async ({
  page,
  fleet,
}) => {
  const long = "payments-service-reconciliation-of-the-ledgers";
  const names = [
    `${long}-3f9a2c`,
    `${long}-7b1e4d`,
    `${long}-eu-production-worker`,
    `${long}-us-production-worker`,
  ];
  for (const name of names) await fleet.post(name, "hello");
  await page.setViewportSize({ width: 360, height: 800 });
  await page.goto(fleet.link);
  await expect.poll(() => page.locator(".feed .author .name").allInnerTexts()).toEqual(names.toReversed());

  const looks = new Set();
  for (const name of names) {
    const shown = page.locator(".feed .author .name", { hasText: name });
    expect(await shown.getAttribute("title")).toBe(name);
    expect(await page.locator(".feed").getByRole("link", { name, exact: true }).count()).toBeGreaterThan(0);
    expect(await shown.evaluate((element) => element.scrollWidth > element.clientWidth)).toBe(true);
    await shown.selectText();
    expect((await page.evaluate(() => String(getSelection()))).trim()).toBe(name);
    looks.add(await shown.evaluate((element) => getComputedStyle(element, "::before").content.slice(1, 9)));
  }
  expect([...looks]).toEqual(["s-3f9a2c", "s-7b1e4d", "eu-produ", "us-produ"]);
});

test("panes that are not among the agents are told apart too", async ({ page, fleet }) => {
  const recipients = { "frontend-1": "pane-frontend", x: "docs", y: "Docs", z: "lexer" };
  for (const [toPaneId, toPersona] of Object.entries(recipients))
    await fleet.post("w", "hello", { toPaneId, toPersona });
  await page.goto(fleet.link);
  await expect
    .poll(() => page.locator(".feed .to .name").allTextContents())
    .toEqual(["lexer", "Docs (y)", "docs (x)", "frontend-1"]);
});

test("a name that wraps is not also cut", async ({ page, fleet }) => {
  const name = `reconciliation-of-the-ledgers-${fleet.session}`;
  await fleet.call("setStatus", { paneId: name, state: "blocked" });
  await shared.chat.openRoom({ room: name });
  for (const [view, place] of [
    ["", ".need"],
    ["", ".agents"],
    ["rooms", ".room"],
  ]) {
    await page.goto(`${fleet.link}&view=${view}`);
    const shown = page.locator(`${place} .name`, { hasText: name }).first();
    expect(await shown.evaluate((element) => getComputedStyle(element, "::before").content)).toBe("none");
  }
});
