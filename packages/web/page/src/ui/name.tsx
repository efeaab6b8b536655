import type { VNode } from "preact";
import { nameOf, partings } from "../state/names.js";
import { isPerson } from "../state/person.js";
import { excerpt } from "../text/format.js";
import { tailOf } from "../text/name-ends.js";
import { visibleName } from "../text/visible.js";
import { Icon } from "./icon.js";

const HUES = 12;

/**
 * Anyone's name, on one line, and kept from reordering what stands beside it. If it does not fit, it loses its middle:
 * the style sheet draws the tail from an attribute, since a box of its own would put a break in the copied name.
 */
export function Name({ children }: { children: string }): VNode {
  const name = visibleName(children);
  if (tailOf(name) === "")
    return (
      <bdi class="name" title={name}>
        {name}
      </bdi>
    );
  const parting = partings.value.get(name);
  const tail = tailOf(name, parting);
  return (
    <bdi class={parting ? "name parted" : "name"} title={name} data-tail={tail}>
      {name.slice(0, name.length - tail.length)}
      <span>{tail}</span>
    </bdi>
  );
}

/** The start of anyone's text, on one line. If it does not fit, it loses its end. */
export function Excerpt({ text }: { text: string }): VNode {
  return <bdi class="name">{visibleName(excerpt(text))}</bdi>;
}

export function PaneName({ paneId, persona }: { paneId: string; persona?: string }): VNode {
  return <Name>{nameOf(paneId, persona)}</Name>;
}

/** Its colour comes from the id, so it tells apart two panes with one persona. */
export function Avatar({ id, name, person }: { id: string; name: string; person?: boolean }): VNode {
  let hash = 0;
  for (const char of id) hash = (hash * 31 + (char.codePointAt(0) ?? 0)) % 65_521;
  const hue = ((hash * 5) % HUES) * (360 / HUES);
  const initial = /[\p{L}\p{N}]/u.exec(nameOf(id, name))?.[0] ?? "·";
  return person || isPerson(id) ? (
    <span class="avatar person" aria-hidden="true">
      <Icon name="person" />
    </span>
  ) : (
    <span class="avatar" style={{ "--hue": hue }} data-initial={initial} aria-hidden="true" />
  );
}
