import type { MessagePage } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { go, route } from "../state/route.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { partsOf, type Target, within } from "./links.js";

/** The ways to another view of the same place, and to another place in the same view. */
export function HistoryBar({ page, target }: { page: MessagePage | undefined; target: Target }): VNode {
  const { before, after, seq, since } = route.value;
  const view = page?.place ?? target.request.place;
  const parts = partsOf(view);
  const place = { before, after, seq, since };
  const marked = page?.messages.find((message) => message.seq === target.markedSeq);
  // Outside the log, an edit or a reaction is part of its message.
  const shownIn = marked?.replacesSeq || marked?.reactsToSeq;
  const toTimeline = { ...place, ...(shownIn && { seq: String(shownIn) }) };
  const toLog = { ...place, log: "1", seq: seq || (before || after || since ? "" : parts.parent) };
  const newest = view.parentSeq && page ? { before: String(page.room.headSeq + 1) } : {};

  // The field is left alone while it is typed in, since a date is not valid until it is whole.
  const date = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const day = since.slice(0, 10);
    if (date.current && date.current.value !== day) date.current.value = day;
  }, [since]);
  return (
    <nav class="room-bar history-bar" aria-label="History">
      <span class="views">
        {view.parentSeq ? (
          <Link to={within({ seq: parts.parent })} class="quiet-button">
            <Icon name="back" />
            Timeline
          </Link>
        ) : (
          <Link to={view.log ? within(toTimeline) : route.value} class="quiet-button" current={!view.log}>
            Timeline
          </Link>
        )}
        {view.parentSeq > 0 && (
          <Link to={route.value} class="quiet-button" current>
            Thread
          </Link>
        )}
        <Link to={within(toLog)} class="quiet-button" current={view.log}>
          Raw log
        </Link>
      </span>
      <span class="jumps">
        <Link to={within({ ...parts, after: "0" })} class="quiet-button">
          Oldest<span class="unseen"> messages</span>
        </Link>
        <Link to={within({ ...parts, ...newest })} class="quiet-button">
          Newest<span class="unseen"> messages</span>
        </Link>
        <input
          ref={date}
          type="date"
          aria-label="Go to a date"
          title="Go to a date"
          min="1970-01-01"
          max="9999-12-31"
          onChange={({ currentTarget: { value, validity } }) => {
            if (value && validity.valid) go(within({ ...parts, since: value }), since ? "replace" : "push");
          }}
        />
      </span>
    </nav>
  );
}
