import { expect } from "vitest";
import { openFleet, SESSION } from "../../../examples/fleet.js";
import { expectAccessible, shared, test } from "./browser.js";

const SCREENS = {
  [`session=${SESSION}`]: ".need",
  [`session=${SESSION}&view=agents&agent=lexer`]: ".agent",
  [`session=${SESSION}&thread=planner/split`]: ".code-block",
  [`session=${SESSION}&after=2`]: ".entry",
  [`session=${SESSION}&view=tasks`]: ".progress",
  [`session=${SESSION}&view=tasks&project=release&task=schema`]: ".sheet",
  [`session=${SESSION}&view=digest&since=1`]: ".digest .post-head",
  "session=empty": ".welcome",
  "view=rooms&room=releases": ".message",
};

test("every screen passes axe and fits, wide and light, and narrow and dark", async ({ page }) => {
  await openFleet(shared.board, shared.chat);

  for (const [query, drawn] of Object.entries(SCREENS)) {
    await page.goto(`${shared.url}?${query}`);
    for (const [width, colorScheme] of [
      [1280, "light"],
      [360, "dark"],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      await page.locator(drawn).first().waitFor();
      await expectAccessible(page);
    }
  }
});

test("the scripts are under 150 KiB gzipped", async ({ page }) => {
  await page.goto(shared.url);

  const sizes = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .filter(({ name }) => name.endsWith(".js"))
      .map(({ encodedBodySize }) => encodedBodySize),
  );

  expect(sizes).toHaveLength(1);
  expect(sizes[0]).toBeGreaterThan(0);
  expect(sizes[0]).toBeLessThan(150 * 1024);
});
