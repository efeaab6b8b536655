import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isComposing } from "../drafts/keys.js";
import { Icon } from "./icon.js";

const TYPING_MS = 200;

interface Props {
  label: string;
  value: string;
  /** Called once the person pauses. */
  onSearch(text: string): void;
}

export function SearchBox({ label, value, onSearch }: Props): VNode {
  const [typed, setTyped] = useState(value);
  const searched = useRef(value);
  useLayoutEffect(() => {
    // Back, or a link, changed the value. The echo of a search must not undo what was typed since.
    if (value !== searched.current) setTyped(value);
    searched.current = value;
  }, [value]);
  const search = (text: string): void => {
    setTyped(text);
    if (text === searched.current) return;
    searched.current = text;
    onSearch(text);
  };
  // A later effect could leave an earlier text's timer running, which would undo what was typed since.
  useLayoutEffect(() => {
    const timer = setTimeout(() => search(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const onKey = (event: KeyboardEvent): void => {
    // Left to itself, a browser may empty the box without telling.
    if (event.key === "Escape" && !isComposing(event)) search("");
  };
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={typed}
        onKeyDown={onKey}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      <kbd>/</kbd>
    </label>
  );
}
