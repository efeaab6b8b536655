import type { ComponentChildren, VNode } from "preact";
import { Icon, type IconName } from "./icon.js";

/** Stands where there is nothing to show, and says why. */
export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <p class="empty-title">{props.title}</p>
      {props.children}
    </div>
  );
}

/** A strip about the state of a whole screen. It lies over nothing that is being read, and moves nothing. */
export function Banner({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <p class="banner">
      <Icon name="alert" />
      <span>
        <strong>{title}</strong> {children}
      </span>
    </p>
  );
}

/** Says what has gone wrong, and is read out at once. */
export function Alert({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="problem" role="alert">
      {children}
    </p>
  );
}
