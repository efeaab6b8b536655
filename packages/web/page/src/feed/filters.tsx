import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { go, route } from "../state/route.js";
import { visibleName } from "../text/visible.js";
import { SearchBox } from "../ui/search-box.js";

const KINDS_MAX = 40;

export function Filters({ board }: { board: Board }): VNode {
  const { kind, q } = route.value;
  // A string compares by value, so this is drawn again only when the set of kinds changes.
  const seen = useComputed(() => {
    const kinds = new Set(board.posts.value.map((post) => post.kind));
    return JSON.stringify([...kinds].slice(0, KINDS_MAX).sort());
  }).value;
  const kinds = [...new Set<string>([...JSON.parse(seen), kind])].filter(Boolean);
  return (
    <div class="filters">
      <SearchBox
        label="Search posts"
        value={q}
        // One search is one step in the browser's history, however often its text is changed.
        onSearch={(text) => go({ ...route.value, q: text }, route.value.q && text ? "replace" : "push")}
      />
      <select
        aria-label="Kind"
        value={kind}
        onChange={(event) => go({ ...route.value, kind: event.currentTarget.value })}
      >
        <option value="">All kinds</option>
        {kinds.map((name) => (
          <option key={name} value={name}>
            {visibleName(name)}
          </option>
        ))}
      </select>
    </div>
  );
}
