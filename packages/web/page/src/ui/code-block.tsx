import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { IconButton } from "./icon.js";

const COPIED_MS = 1500;

export function CodeBlock({ code }: { code: string }): VNode {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(code);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  return (
    <div class="code-block">
      <pre class="sideways" tabIndex={0}>
        <code>{code}</code>
      </pre>
      {isSecureContext && <IconButton icon={copied ? "check" : "copy"} label="Copy" onClick={copy} />}
    </div>
  );
}
