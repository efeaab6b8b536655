import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { go, goBack, route } from "../state/route.js";
import { Dialog } from "../ui/dialog.js";

const find = (selector: string): HTMLElement | null => document.querySelector(selector);

const SHORTCUTS: Readonly<Record<string, readonly [does: string, run: () => void]>> = {
  a: ["Answer the next agent that waits", () => step(".need textarea", 1)],
  g: ["Go to the next agent in the list", () => step(".agent", 1)],
  j: ["Next thread, post or message", () => step("[data-entry]", 1)],
  k: ["Previous one", () => step("[data-entry]", -1)],
  o: ["Open it", () => find("[data-entry]:focus-within .permalink")?.click()],
  r: ["Write a post or a reply", () => find(".dock textarea")?.focus()],
  n: ["Show the newest", () => find(".newest")?.click()],
  "/": ["Search", () => find("input[type=search]")?.focus()],
  b: ["Go to the board", () => go({})],
  m: ["Go to the rooms", () => go({ view: "rooms" })],
};

export function useShortcuts(showHelp: () => void): void {
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || find("dialog[open]")) return;
      const target = event.target as HTMLElement;
      const typing = target.matches("input, textarea, select");
      if (event.key === "Escape") {
        if (!typing && (route.value.thread || route.value.post)) goBack();
        else target.blur();
      }
      const run = event.key === "?" ? showHelp : SHORTCUTS[event.key]?.[1];
      if (typing || !run) return;
      event.preventDefault();
      run();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

/** Moves the focus to the next or the previous element that matches. */
function step(selector: string, by: 1 | -1): void {
  const all = [...document.querySelectorAll<HTMLElement>(selector)];
  const at = all.findIndex((element) => element.contains(document.activeElement));
  const next = at < 0 ? all.find((element) => element.getBoundingClientRect().top > 0) : all[at + by];
  (next ?? all[Math.max(at, 0)])?.focus();
}

export function Shortcuts({ onClose }: { onClose(): void }): VNode {
  const rows = [
    ...Object.entries(SHORTCUTS).map(([key, [does]]) => [key, does]),
    ["Enter", "Send; with Shift, start a new line"],
    ["Esc", "Leave a box or a thread"],
  ];
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="shortcuts">
        {rows.map(([key, does]) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
