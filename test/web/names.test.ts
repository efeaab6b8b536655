import { expect, test, vi } from "vitest";

vi.stubGlobal("addEventListener", () => {});
const { learnNames, nameOf } = await import("../../packages/web/page/src/state/names.js");

test("panes that are not among the agents are told apart too, until the session changes", async () => {
  learnNames([{ paneId: "a", persona: "lexer" }]);
  const names = () => [nameOf("a"), nameOf("b", "Lexer"), nameOf("c", "docs"), nameOf("d", "docs\u200b")];
  await expect.poll(names).toEqual(["lexer (a)", "Lexer (b)", "docs (c)", "docs\u200b (d)"]);
  expect(nameOf("frontend-1", "pane-frontend")).toBe("frontend-1");
  expect([nameOf("", "postroom"), nameOf("e", "postroom")]).toEqual(["postroom", "postroom (e)"]);

  learnNames([]);
  expect(nameOf("c", "docs")).toBe("docs");
});
