import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { isComposing } from "../drafts/keys.js";
import { go, goBack, route } from "../state/route.js";
import { storedSignal } from "../state/stored.js";
import { Dialog } from "../ui/dialog.js";

/** Keys that follow each other more closely than this may be a word. */
const ALONE_MS = 400;
/** After a key that shows the person to be writing, no key is a shortcut until a pause of this length. */
const PROSE_MS = 1500;
/** These only move the focus or show the list, so they act at once, and may follow each other quickly. */
const AT_ONCE = "gjko/?";

const find = (selector: string): HTMLElement | null => document.querySelector(selector);

const SHORTCUTS: Readonly<Record<string, readonly [does: string, run: () => void]>> = {
  a: ["Answer the next agent that waits", () => step("[data-standing=waiting] .composer textarea", 1)],
  g: ["Go to the next agent in the list", () => step(".agent", 1)],
  j: ["Next thread, post or message", () => step("[data-entry]", 1)],
  k: ["Previous one", () => step("[data-entry]", -1)],
  o: ["Open it", () => find("[data-entry]:focus-within .permalink")?.click()],
  r: ["Write a post or a reply", () => find(".dock textarea")?.focus()],
  n: ["Show the newest", () => find(".newest")?.click()],
  u: ["Go to the first unread post", () => find(".first-unread")?.click()],
  "/": ["Search", () => find("input[type=search]")?.focus()],
  b: ["Go to the board", () => go({})],
  t: ["Go to the tasks", () => go({ view: "tasks" })],
  d: ["Go to the digest", () => go({ view: "digest" })],
  m: ["Go to the rooms", () => go({ view: "rooms" })],
};

const enabled = storedSignal("localStorage", "shortcuts", true);

export function useShortcuts(showHelp: () => void): void {
  useEffect(() => listen(showHelp), []);
}

function listen(showHelp: () => void): () => void {
  /** The box that had the focus last, until the person leaves it. If it vanishes, their keys are still for it. */
  let box: Element | undefined;
  let pending = 0;
  let proseUntilMs = 0;

  const cancel = (): void => {
    clearTimeout(pending);
    pending = 0;
  };
  const leaveBox = (): void => {
    cancel();
    box = undefined;
    proseUntilMs = 0;
  };
  const onFocus = ({ target }: Event): void => {
    cancel();
    box = target instanceof HTMLTextAreaElement ? target : undefined;
  };
  const onKey = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey || event.altKey || isComposing(event) || find("dialog[open]")) return;
    const target = event.target as HTMLElement;
    const typing = target.matches("input, textarea, select") || box?.checkVisibility() === false;
    const follows = pending !== 0;
    cancel();
    if (event.key === "Escape") {
      if (!typing && (route.value.thread || route.value.post)) goBack();
      else target.blur();
      leaveBox();
    }
    if (typing || event.key.length !== 1 || !enabled.value) return;
    const run = event.key === "?" ? showHelp : SHORTCUTS[event.key]?.[1];
    const isProse = follows || event.timeStamp < proseUntilMs;
    // A space by itself scrolls, or presses a button.
    if (isProse || (!run && event.key !== " ")) proseUntilMs = event.timeStamp + PROSE_MS;
    if (isProse || !run) return;
    event.preventDefault();
    if (AT_ONCE.includes(event.key)) run();
    else
      pending = setTimeout(() => {
        pending = 0;
        run();
      }, ALONE_MS);
  };

  const stop = new AbortController();
  const { signal } = stop;
  addEventListener("keydown", onKey, { signal });
  addEventListener("focusin", onFocus, { signal });
  addEventListener("pointerdown", leaveBox, { signal });
  addEventListener("popstate", leaveBox, { signal });
  return () => stop.abort();
}

/** Moves the focus to the next or the previous element that matches. */
function step(selector: string, by: 1 | -1): void {
  const all = [...document.querySelectorAll<HTMLElement>(selector)];
  const active = document.activeElement;
  const at = all.findIndex((element) => element.contains(active));
  const next =
    at >= 0
      ? all[at + by]
      : (all.find((element) => active?.matches(".need") && active.contains(element)) ??
        all.find((element) => element.getBoundingClientRect().top > 0));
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
      <label class="switch">
        <input
          type="checkbox"
          checked={enabled.value}
          onChange={(event) => {
            enabled.value = event.currentTarget.checked;
          }}
        />
        Use single keys as shortcuts
      </label>
      <p class="fine">Press a letter by itself. Within a word it does nothing.</p>
    </Dialog>
  );
}
