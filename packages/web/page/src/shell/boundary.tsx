import type { ComponentChildren, VNode } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { route } from "../state/route.js";
import { forgetAll } from "../state/stored.js";
import { visible } from "../text/visible.js";
import { Empty } from "../ui/notice.js";

const ERROR_CHARS_MAX = 300;

/** Stands in for children that cannot be drawn, until the person goes elsewhere or tries again. */
export function Boundary({ children }: { children: ComponentChildren }): ComponentChildren {
  const [error, retry] = useErrorBoundary((thrown) => reportError(thrown));
  return error ? <Broken error={error} retry={retry} /> : children;
}

export function Broken({ error, retry }: { error: unknown; retry(): void }): VNode {
  useEffect(() => {
    const brokenAt = route.peek();
    return route.subscribe((now) => now !== brokenAt && retry());
  }, []);
  return (
    <main class="centred">
      <Empty icon="alert" title="This screen could not be drawn">
        <p role="alert">The fault is in this page. {visible(String(error).slice(0, ERROR_CHARS_MAX))}</p>
        <button type="button" class="button" onClick={retry}>
          Try again
        </button>
        <p class="fine">
          If it fails again,{" "}
          <button type="button" class="text-button" onClick={forgetAll}>
            forget your token, unsent text and read marks
          </button>
        </p>
      </Empty>
    </main>
  );
}
