import { expect } from "vitest";
import { shows, test, testEachLook } from "./browser.js";
import { block, cable, cardOf, rest } from "./cards.js";

/** Stands in for the desktop, which a test cannot see. Gives what any tab has shown on it. */
async function desktop(page, answer = "granted") {
  const shown = [];
  await page.context().exposeFunction("noteShown", (one) => shown.push(one));
  await page.context().addInitScript((answer) => {
    window.Notification = class {
      static get permission() {
        return localStorage.permission ?? "default";
      }
      static async requestPermission() {
        localStorage.permission = answer;
        return answer;
      }
      constructor(title, options) {
        window.lastShown = this;
        window.noteShown({ title, ...options });
      }
      close() {}
    };
  }, answer);
  return shown;
}

const bellOf = (page) => page.getByRole("button", { name: "Desktop notifications" });
const bodies = (shown) => shown.map(({ body }) => body);

testEachLook("each need that begins is told once, and a click leads to its card", async ({ page, fleet }) => {
  const shown = await desktop(page);
  const line = await cable(page);
  await block(fleet, "old", "There already");
  await page.goto(fleet.link);
  await cardOf(page, "old").waitFor();
  expect(await page.evaluate("Notification.permission")).toBe("default");
  await bellOf(page).click();
  await page.locator(".bell[aria-pressed=true]").waitFor();
  await page.reload();
  await cardOf(page, "old").waitFor();

  await line.cut();
  await block(fleet, "cut", "While cut off");
  line.mend();
  await expect.poll(() => bodies(shown)).toEqual(["While cut off"]);
  await page.getByRole("link", { name: "Rooms" }).click();
  await block(fleet, "builder", "May I rm *.o?");
  await expect.poll(() => bodies(shown)).toEqual(["While cut off", "May I rm *.o?"]);
  expect(shown[1].title).toBe(`builder is blocked · ${fleet.session}`);

  await page.evaluate("lastShown.onclick()");
  await cardOf(page, "builder").and(page.locator(":focus")).waitFor();
});

test("two tabs give one notification, a burst is summed up, and the bell is off for both", async ({
  page,
  fleet,
}) => {
  const shown = await desktop(page);
  await page.context().clock.setFixedTime(Date.now());
  await rest(fleet, "a0");
  const other = await page.context().newPage();
  for (const tab of [page, other]) await tab.goto(fleet.link);
  await bellOf(page).click();
  await other.locator(".bell[aria-pressed=true]").waitFor();
  const tags = () => new Set(shown.map(({ tag }) => tag));

  await block(fleet, "a0", "One");
  for (const tab of [page, other]) await cardOf(tab, "a0").waitFor();
  await expect.poll(() => tags().size).toBe(1);
  await Promise.all(Array.from({ length: 9 }, (_, index) => block(fleet, `b${index}`, "Many")));
  await expect.poll(() => shown.at(-1).title).toMatch(/^10 new things need you/);
  expect(tags().size).toBeLessThanOrEqual(4);

  await bellOf(other).click();
  await page.locator(".bell[aria-pressed=false]").waitFor();
  await block(fleet, "last", "Untold");
  await cardOf(page, "last").waitFor();
  expect(shown.map(({ title, body }) => title + body).join()).not.toContain("last");
});

testEachLook("the bell says why the browser shows nothing", async ({ page, fleet }) => {
  await desktop(page, "denied");
  await rest(fleet, "builder");
  await page.goto(fleet.link);
  await bellOf(page).click();
  await shows(page, /blocks notifications/);

  await page.addInitScript("delete window.Notification");
  await page.reload();
  await bellOf(page).click();
  await shows(page, /cannot show notifications/);
  expect(await bellOf(page).getAttribute("aria-pressed")).toBe("false");
});
