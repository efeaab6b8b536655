import fc from "fast-check";
import { expect } from "vitest";
import { awkwardText } from "../awkward-text.js";
import { expectAccessible, postTexts, shows, test, testEachLook } from "./browser.js";

const numbered = (count, lineOf) => Array.from({ length: count }, (_, index) => lineOf(index + 1)).join("\n");
const button = (place, name) => place.getByRole("button", { name, exact: true });

async function copied(page, place) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(place, "Copy").click();
  return page.evaluate(() => navigator.clipboard.readText());
}

test("Markdown and code are drawn", async ({ page, fleet }) => {
  await fleet.post(
    "w",
    "# Plan\n**bold** `a<b` main.py https://example.com/x\n\n3. third\n\n|a|\n|-:|\n|1|\n\n```js\nif (a) {\n  b();\n}\n```",
  );
  await page.goto(fleet.link);
  const prose = page.locator(".prose");
  await prose.waitFor();

  expect(await prose.locator("h3, strong, p code, a, ol li, td.right, pre").allTextContents()).toEqual([
    "# Plan",
    "bold",
    "a<b",
    "https://example.com/x",
    "3. third",
    "1",
    "if (a) {\n  b();\n}",
  ]);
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

  expect(await page.locator(".prose", { hasText: "**nested**" }).count()).toBe(1);
  expect(await page.locator("main img").count()).toBe(0);
  const targets = await page.locator(".prose a").evaluateAll((links) => links.map(({ href }) => href));
  expect(new Set(targets)).toEqual(new Set(["https://images.invalid/c.png"]));
  const text = await page.locator("main").textContent();
  expect(text).toContain(String.raw`${markup}\u202e\u200b`);
  expect(text).toContain(String.raw`&#x202e; \u2066`);
  expect(text).not.toMatch(/[\u202e\u2066\u200b]/);
  expect(await page.locator("main *").count()).toBeLessThan(1000);
  await page.setViewportSize({ width: 360, height: 740 });
  await expectAccessible(page);
});

testEachLook(
  "every character of a question is shown, and its raw text is a click away",
  async ({ page, fleet }) => {
    const text = [
      "May I run rm -rf build/*.o dist/*.map **/*.ts and **/*.js **cache** ?",
      String.raw`2*3*4 2**3**4 __init__.py _a_ ~~b~~ C:\Users\* \\host \. &amp; <x>`,
      "echo `date`   [a](https://example.com/%2e%2e) \\",
      "    indented",
      "[a]: https://example.com/b",
      "---",
      "- old",
      "+ new",
      "> file",
      "# comment",
      "1. one",
      "1. one",
      "7. seven",
    ].join("\n");
    await fleet.post("asker", text, { kind: "question", toPersona: "human" });
    await page.goto(fleet.link);
    const card = page.locator(".need");
    expect((await card.locator(".prose").innerText()).replace(/\n+/g, "\n")).toBe(text);

    await button(card, "Raw").press("Enter");
    await card.locator("[aria-expanded=true]").waitFor();
    expect(await card.locator("pre").innerText()).toBe(text);
    expect(await copied(page, card)).toBe(text);
  },
);

test("random texts keep their characters, in order", async ({ page, fleet }) => {
  const texts = fc.sample(awkwardText, { seed: 3, numRuns: 40 }).map((text) => `text\n${text}`);
  for (const text of texts) await fleet.post("w", text);
  await page.goto(fleet.link);
  await expect.poll(async () => (await postTexts(page)).length).toBe(texts.length);

  const shown = await page.locator(".feed .prose").evaluateAll((all) =>
    all.map((prose) => ({
      text: prose.textContent,
      frames: `\\s${prose.querySelector("pre") ? "`" : ""}${prose.querySelector("table") ? "|:-" : ""}`,
    })),
  );
  for (const [index, { text, frames }] of shown.reverse().entries()) {
    const frame = new RegExp(`[${frames}]`, "g");
    expect(text.replace(frame, "")).toBe(texts[index].replace(frame, ""));
  }
});

testEachLook("a folded text says so, and Copy gives its whole block as written", async ({ page, fleet }) => {
  const code = numbered(45, (line) => `\tline ${line}${line === 44 ? "\u200b" : ""}`);
  await fleet.post("asker", `Run this?\n\`\`\`sh as root\n${code}\n\`\`\``, {
    kind: "question",
    toPersona: "human",
  });
  await page.goto(fleet.link);
  const card = page.locator(".need");
  await shows(card, "This is only the start of 48 lines.");
  await shows(card, "sh as root");
  await shows(card, /Hidden characters/);
  expect(await card.locator("pre").textContent()).not.toContain("line 45");
  expect(await copied(page, card)).toBe(code);

  await button(card, "Show the rest").click();
  await shows(card, /line 44\\u200b\s+line 45/);
});

test("a long table is a table, and a row that does not fit it is shown as written", async ({
  page,
  fleet,
}) => {
  const rows = numbered(200, (row) => `| ${row} | \`a | b\` | **c** | d |`);
  await fleet.post("w", `| n | x | y | z |\n|-|-|-|-|\n| a || b | c | d | e |\n${rows}`);
  await page.goto(fleet.link);
  await page.locator("table").waitFor();
  expect((await page.locator("td").allTextContents()).slice(0, 3)).toEqual([
    "| a || b | c | d | e |",
    "1",
    "`a | b`",
  ]);
  await button(page, "Show the rest").click();
  await expect.poll(() => page.locator("tbody tr").count()).toBe(201);
});

test("Hebrew and Arabic run from the right in every kind of block", async ({ page, fleet }) => {
  const [hebrew, arabic] = ["שלום API עולם", "مرحبا API بالعالم"];
  await fleet.post("w", `# ${hebrew}\n- plain\n- ${arabic}\n> ${hebrew}\n\n|${hebrew}|\n|-|\n|${arabic}|`);
  await page.goto(fleet.link);
  await page.locator("table").waitFor();
  const runsLeft = await page.locator(".prose :is(h3, li + li, blockquote p, th, td)").evaluateAll((blocks) =>
    blocks.map(({ lastChild: text }) => {
      const leftOf = (at) => {
        const range = new Range();
        range.setStart(text, at);
        range.setEnd(text, at + 1);
        return range.getBoundingClientRect().left;
      };
      return leftOf(0) > leftOf(text.length - 1);
    }),
  );
  expect(runsLeft).toEqual([true, true, true, true, true]);
});

testEachLook("a search marks its words, in code too and past a fold", async ({ page, fleet }) => {
  await fleet.post("w", "Run `NEEDLE` now\n```\nneedle()\n```");
  await fleet.post("w", `${numbered(60, (line) => `line ${line}`)}\nthe Needle at last`);
  await page.goto(`${fleet.link}&q=needle`);
  await expect.poll(() => page.locator("mark").allTextContents()).toEqual(["Needle", "NEEDLE", "needle"]);
  await page.locator("mark").first().hover();
});
