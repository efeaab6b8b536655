import type { ComponentChildren, VNode } from "preact";
import { go, hrefOf, type Route } from "../state/route.js";

interface Props {
  to: Partial<Route>;
  children: ComponentChildren;
  class?: string;
  title?: string;
  current?: boolean;
}

/** A link within the page. With a modifier key it opens as any link does. */
export function Link({ to, current, children, ...attributes }: Props): VNode {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a href={hrefOf(to)} aria-current={current ? "page" : undefined} onClick={follow} {...attributes}>
      {children}
    </a>
  );
}
