import type { Need } from "@postroom/web/protocol/stream";
import { useComputed, useSignal, useSignalEffect } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { drafts } from "../drafts/drafts.js";
import type { Board } from "../state/board.js";
import { number } from "../text/format.js";
import { Empty } from "../ui/notice.js";
import { Answered } from "./answered.js";
import { Bell } from "./bell.js";
import { Card, type Standing, StrayCard } from "./card.js";
import { isDismissed, restore } from "./dismissed.js";
import { InUse } from "./in-use.js";
import { soughtNeed } from "./notifications.js";
import { useSteady } from "./steady.js";
import { keepStill } from "./stillness.js";

const PAGE_SIZE = 50;

/** What the page has in place of the board's whole and present list. */
const DOUBTS = {
  lost: "The page is disconnected, so it cannot tell who needs you now.",
  unreadable: "The board cannot tell who needs you until it can read its record.",
  cut: "More are waiting than this page can list. They follow as these are settled.",
};

/** The board's list of who needs a person, and the cards that have left it while the person had a use for them. */
export function NeedsYou({ board }: { board: Board }): VNode {
  const limit = useSignal(PAGE_SIZE);
  const inUse = useMemo(() => new InUse(), []);
  const listed = useSteady<Need>((last) => withKnown(board.needs.value, last));
  const waiting = useSteady(() => listed.value.filter((need) => !isDismissed(need)));
  const drafted = useSteady(() =>
    drafts.value.flatMap(({ session, need }) => (session === board.session && need) || []),
  );
  const strays = useSteady(() =>
    drafts.value.filter(({ session, stray }) => stray && session === board.session),
  );
  const shown = useSteady(() => {
    const first = waiting.value.slice(0, limit.value);
    const kept = byKey([...drafted.value, ...inUse.needs.value, ...first]);
    const present = byKey(listed.value);
    return Array.from(kept, ([key, need]) => present.get(key) ?? need).sort(inOrder);
  });
  const doubt = useComputed(() => doubtOf(board)).value;

  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => keepStill(list.current as HTMLElement), []);
  useLayoutEffect(
    () => inUse.watch(list.current as HTMLElement, (key) => shown.peek().find((need) => need.key === key)),
    [],
  );
  useSignalEffect(() => {
    const sought = soughtNeed.value;
    const at = sought ? waiting.value.findIndex(({ key }) => key === sought) : -1;
    if (at >= limit.peek()) limit.value = at + 1;
  });

  const present = byKey(listed.value);
  const standingOf = (need: Need): Standing => {
    if (present.has(need.key)) return isDismissed(need) ? "dismissed" : "waiting";
    return doubt === "cut" || doubt === "unreadable" ? "unlisted" : "settled";
  };
  const count = waiting.value.length;
  const more = count - shown.value.filter((need) => standingOf(need) === "waiting").length;
  const dismissed = listed.value.length - count;

  return (
    <section class="pane needs" aria-labelledby="needs-title">
      <div class="pane-head">
        <h2 id="needs-title">Needs you</h2>
        {count > 0 && <span class="count urgent">{number(count)}</span>}
        {count > 1 && (
          <button
            type="button"
            class="text-button narrow-only"
            onClick={() => document.querySelector(".feed")?.scrollIntoView()}
          >
            To the feed
          </button>
        )}
        <Bell />
      </div>
      <div class="pane-body">
        <div class="needs-list" ref={list}>
          {doubt && doubt !== "cut" && <p class="fine">{DOUBTS[doubt]}</p>}
          {shown.value.map((need) => (
            <Card
              key={need.key}
              board={board}
              need={need}
              standing={standingOf(need)}
              onSent={inUse.release}
            />
          ))}
          {more > 0 && (
            <button
              type="button"
              class="text-button"
              onClick={() => {
                limit.value += PAGE_SIZE;
              }}
            >
              Show {more > PAGE_SIZE && `${PAGE_SIZE} of `}
              {number(more)} more
            </button>
          )}
          {doubt === "cut" && <p class="fine">{DOUBTS.cut}</p>}
          {dismissed > 0 && (
            <button type="button" class="text-button" onClick={() => restore(listed.value)}>
              Show {number(dismissed)} dismissed
            </button>
          )}
          {strays.value.map((draft) => (
            <StrayCard key={draft.place} board={board} draft={draft} />
          ))}
          {!doubt && listed.value.length === 0 && (
            <Empty icon="check" title="Nothing needs you">
              <p>Questions appear here, agents that are stuck or have died, and tasks that wait for you.</p>
            </Empty>
          )}
          <Answered board={board} />
        </div>
      </div>
    </section>
  );
}

function doubtOf(board: Board): keyof typeof DOUBTS | undefined {
  if (board.problem.value) return "lost";
  const needs = board.fleet.value?.needs;
  if (!needs) return "unreadable";
  return needs.more ? "cut" : undefined;
}

/** Each frame brings every need anew. One that has not changed is swapped for the object that is on show. */
function withKnown(needs: readonly Need[], last: readonly Need[]): Need[] {
  const known = byKey(last);
  const looksOf = ({ sinceMs, persona, note, holdsBack, task }: Need): string =>
    JSON.stringify([sinceMs, persona, note, holdsBack, task]);
  return needs.map((need) => {
    const old = known.get(need.key);
    return old && looksOf(old) === looksOf(need) ? old : need;
  });
}

function byKey(needs: readonly Need[]): Map<string, Need> {
  return new Map(needs.map((need) => [need.key, need]));
}

/** The board's order, which holds for the cards that it no longer lists too. */
function inOrder(a: Need, b: Need): number {
  return a.sinceMs - b.sinceMs || (a.key < b.key ? -1 : 1);
}
