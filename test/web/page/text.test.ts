import { expect } from "vitest";
import { expectAccessible, shows, test } from "./browser.js";

test("Markdown and code are drawn", async ({ page, fleet }) => {
  await fleet.post(
    "w",
    "# Plan\n**bold** `a<b` main.py https://example.com/x\n\n3. third\n\n|a|\n|-:|\n|1|\n\n```js\nif (a) {\n  b();\n}\n```",
  );
  await page.goto(fleet.link);
  const prose = page.locator(".prose");
  await prose.waitFor();

  expect(
    await prose.locator("h3, strong, p code, a, ol[start='3'], td.right, pre").allTextContents(),
  ).toEqual(["Plan", "bold", "a<b", "https://example.com/x", "third", "1", "if (a) {\n  b();\n}"]);
});

test("markup, images, odd links and reordering marks stay text", async ({ page, fleet }) => {
  const markup = '<img src=x onerror="document.title=1">';
  const names = { persona: `${markup}\u202e\u200b`, kind: markup, toPersona: markup };
  await fleet.post(
    markup,
    `${markup} [a](javascript:void(0)) [b](/api/say) ![c](https://images.invalid/c.png) &#x202e; \u2066`,
    names,
  );
  await fleet.post("w", "*a* ".repeat(16_000));
  await fleet.post("w", `${"> ".repeat(500)}deep`);
  await fleet.post("w", `${"**".repeat(90)}nested${"**".repeat(90)}`);
  await fleet.post("W".repeat(500), "W".repeat(1400), { kind: "question", toPersona: "W".repeat(500) });
  await fleet.call("setStatus", { paneId: markup, state: "blocked", note: markup });
  await fleet.call("claim", { paneId: markup, name: markup });
  await page.goto(fleet.link);
  await shows(page.locator(".claim"), markup);

  expect(await page.locator(".as-typed", { hasText: "**nested**" }).count()).toBe(1);
  expect(await page.locator("main img").count()).toBe(0);
  expect(await page.locator(".prose a").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
    "https://images.invalid/c.png",
  ]);
  const text = await page.locator("main").textContent();
  expect(text).toContain(String.raw`${markup}\u202e\u200b`);
  expect(text).toContain(String.raw`\u202e \u2066`);
  expect(text).not.toMatch(/[\u202e\u2066\u200b]/);
  expect(await page.locator("main *").count()).toBeLessThan(1000);
  await page.setViewportSize({ width: 360, height: 740 });
  await expectAccessible(page);
});
