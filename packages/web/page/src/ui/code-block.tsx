import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { hasHidden, visible } from "../text/visible.js";
import { IconButton } from "./icon.js";
import { Alert } from "./notice.js";

const COPIED_MS = 1500;

interface Props {
  /** What Copy gives, character for character. */
  code: string;
  /** What is shown, if that is not simply `code`. */
  children?: ComponentChildren;
  label?: ComponentChildren;
  indented?: boolean;
}

/** Its long lines wrap, so that the end of a command is never out of sight. */
export function CodeBlock({ code, children, label, indented }: Props): VNode {
  const [outcome, setOutcome] = useState<"copied" | "refused">();
  const copy = (): void => {
    navigator.clipboard.writeText(code).then(
      () => {
        setOutcome("copied");
        setTimeout(setOutcome, COPIED_MS, undefined);
      },
      () => setOutcome("refused"),
    );
  };
  return (
    <div class={indented ? "code-block indented" : "code-block"}>
      <div>
        {label && <p class="code-label">{label}</p>}
        <pre>
          <code>{children ?? visible(code)}</code>
        </pre>
        {hasHidden(code) && (
          <p class="fine">Hidden characters are shown by number. Copy gives the real ones.</p>
        )}
        {outcome === "refused" && <Alert>The browser did not let the page copy.</Alert>}
      </div>
      {isSecureContext && (
        <IconButton icon={outcome === "copied" ? "check" : "copy"} label="Copy" onClick={copy} />
      )}
    </div>
  );
}
