import type { VNode } from "preact";
import { nameOf } from "../state/names.js";
import { isPerson } from "../state/person.js";
import { visibleName } from "../text/visible.js";
import { Icon } from "./icon.js";

const HUES = 12;

/** Anyone's name, on one line, and kept from reordering what stands beside it. */
export function Name({ children }: { children: string }): VNode {
  return <bdi class="name">{visibleName(children)}</bdi>;
}

export function PaneName({ paneId, persona }: { paneId: string; persona?: string }): VNode {
  return <Name>{nameOf(paneId, persona)}</Name>;
}

/** Its colour comes from the id, so it tells apart two panes with one persona. */
export function Avatar({ id, name, person }: { id: string; name: string; person?: boolean }): VNode {
  let hash = 0;
  for (const char of id) hash = (hash * 31 + (char.codePointAt(0) ?? 0)) % 65_521;
  const hue = ((hash * 5) % HUES) * (360 / HUES);
  const initial = /[\p{L}\p{N}]/u.exec(name)?.[0] ?? "·";
  return person || isPerson(id) ? (
    <span class="avatar person" aria-hidden="true">
      <Icon name="person" />
    </span>
  ) : (
    <span class="avatar" style={{ "--hue": hue }} data-initial={initial} aria-hidden="true" />
  );
}
