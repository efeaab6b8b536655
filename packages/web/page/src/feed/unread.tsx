import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { go } from "../state/route.js";
import { number } from "../text/format.js";
import { IconButton } from "../ui/icon.js";

/** Counts the posts that have not been on screen, and leads to the first. `markable` keeps its second button on a phone. */
export function Unread({ board: { seen }, markable }: { board: Board; markable?: boolean }): VNode | null {
  const count = seen.unreadCount.value;
  if (count === 0) return null;
  return (
    <span class="unread">
      <button
        type="button"
        class="first-unread"
        aria-label={`${number(count)} unread: jump to the first`}
        title="Jump to the first unread post"
        onClick={() => go({ after: String(seen.firstUnread.value - 1) }, "anew")}
      >
        {number(count)} unread
      </button>
      <span class={markable ? undefined : "wide-only"}>
        <IconButton icon="check" label="Mark all as read" onClick={() => seen.markAll()} />
      </span>
    </span>
  );
}
