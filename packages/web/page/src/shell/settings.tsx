import { effect } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { personName } from "../state/person.js";
import { forgetAll, storedSignal } from "../state/stored.js";
import { tokens } from "../state/tokens.js";
import { Dialog } from "../ui/dialog.js";

const THEMES = { system: "Match the system", light: "Light", dark: "Dark" };
const NAME_CHARS_MAX = 40;

const theme = storedSignal("localStorage", "theme", "system");
effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function Settings({ onClose }: { onClose(): void }): VNode {
  const [name, setName] = useState(personName.value);
  const save = (event: Event): void => {
    event.preventDefault();
    personName.value = name.trim() || personName.value;
    onClose();
  };
  return (
    <Dialog title="You, in this browser" onClose={onClose}>
      <form onSubmit={save}>
        <label class="field">
          Your name
          <input
            value={name}
            maxLength={NAME_CHARS_MAX}
            onInput={(event) => setName(event.currentTarget.value)}
          />
          <small>Agents see it on your replies.</small>
        </label>
        <label class="field">
          Theme
          <select
            value={Object.hasOwn(THEMES, theme.value) ? theme.value : "system"}
            onChange={(event) => {
              theme.value = event.currentTarget.value;
            }}
          >
            {Object.entries(THEMES).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <div class="actions">
          <button type="submit" class="button primary">
            Save
          </button>
        </div>
      </form>
      {tokens.value.board && (
        <div class="forget">
          <p class="fine">This also forgets your unsent text, and what you have read and dismissed.</p>
          <button type="button" class="button" onClick={forgetAll}>
            Forget my token
          </button>
        </div>
      )}
    </Dialog>
  );
}
