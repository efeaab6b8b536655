import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { UNSENT } from "../state/shapes.js";
import { listsOfOthers, recall, remember } from "../state/stored.js";
import { Banner } from "../ui/notice.js";

const KEYS = [...UNSENT.keys()];

/** The parts by which an unsent text names its box. */
interface Unsent {
  readonly session?: string;
  readonly place?: string;
  readonly task?: { readonly project: string; readonly id: string };
}

/** What was typed under another token is neither shown nor lost. Whoever has replaced their token can take it. */
export function SetAside(): VNode | null {
  const [some, setSome] = useState(() => KEYS.flatMap(listsOfOthers).some(({ items }) => items.length > 0));
  const discard = (): void => {
    for (const { keep } of KEYS.flatMap(listsOfOthers)) keep([]);
    setSome(false);
  };
  if (!some) return null;
  return (
    <Banner title="Unsent text is set aside.">
      It was typed in this tab before it had this token.{" "}
      <button type="button" class="text-button" onClick={bringBack}>
        Bring it back
      </button>{" "}
      <button type="button" class="text-button" onClick={discard}>
        Discard it
      </button>
    </Banner>
  );
}

/** Text whose box holds other text stays aside until that is sent. */
function bringBack(): void {
  for (const key of KEYS) {
    for (const { items, keep } of listsOfOthers<Unsent>(key)) {
      const own = recall<Unsent[]>("sessionStorage", key, []);
      const taken = new Set(own.map(boxOf));
      keep(items.filter((item) => taken.has(boxOf(item))));
      remember("sessionStorage", key, [...own, ...items.filter((item) => !taken.has(boxOf(item)))]);
    }
  }
  location.reload();
}

function boxOf({ session, place, task }: Unsent): string {
  return JSON.stringify([session, place, task?.project, task?.id]);
}
