import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../ui/icon.js";
import { isOn, unusable, wanted } from "./notifications.js";

const LABEL = "Desktop notifications";
const REFUSALS = {
  denied: "This browser blocks notifications from the page. Allow them in its settings for this site.",
  default: "The browser was not given permission, so notifications stay off.",
};

/** Turns notifications on and off. Only a click on it asks the browser for permission. */
export function Bell(): VNode {
  const [refusal, setRefusal] = useState({ why: "" });
  const on = isOn();
  const toggle = async (): Promise<void> => {
    const why = on ? "" : await ask();
    wanted.value = !on && !why;
    setRefusal({ why });
  };
  // The browser may withdraw what it has granted.
  const why = on ? "" : refusal.why || (wanted.value ? "The browser no longer shows notifications." : "");
  return (
    <>
      <button
        type="button"
        class="icon-button bell"
        aria-label={LABEL}
        aria-pressed={on}
        title={`${LABEL} are ${on ? "on" : "off"}`}
        onClick={toggle}
      >
        <Icon name="bell" />
      </button>
      {why && (
        <p class="bell-note" role="alert">
          {why}{" "}
          <button
            type="button"
            class="text-button"
            onClick={() => {
              wanted.value = false;
              setRefusal({ why: "" });
            }}
          >
            OK
          </button>
        </p>
      )}
    </>
  );
}

/** Gives the reason why there can be no notifications, or nothing. */
async function ask(): Promise<string> {
  if (!isSecureContext) return "A browser shows notifications only for a page on HTTPS or on this machine.";
  if (unusable.value) return "This browser cannot show notifications from a page.";
  const permission = await Notification.requestPermission();
  return permission === "granted" ? "" : REFUSALS[permission];
}
