import type { Problem } from "@postroom/web/protocol/common";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { isComposing } from "../drafts/keys.js";
import { sentence } from "../text/format.js";
import { Dialog } from "../ui/dialog.js";

interface Props {
  title: string;
  /** Only the person closes it. Leaving the screen does not, so it is open again on coming back. */
  onClose(): void;
  onSubmit(): void;
  children: ComponentChildren;
}

/** The Enter that confirms a word does not submit it, and nor does the second half of a double click. */
export function FormDialog({ title, onClose, onSubmit, children }: Props): VNode {
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLFormElement }): void => {
    if (event.key !== "Enter") return;
    const inText = event.target instanceof HTMLTextAreaElement;
    if (isComposing(event) || (event.repeat && !inText)) event.preventDefault();
    else if (inText && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  };
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        class="task-form"
        onKeyDown={onKeyDown}
        onClick={(event) => event.detail > 1 && event.preventDefault()}
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        {children}
      </form>
    </Dialog>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onInput(value: string): void;
  hint?: string;
  /** Makes it a box of several lines. */
  rows?: number;
  required?: boolean;
  readOnly?: boolean;
}

export function Field({ label, hint, rows, onInput, ...rest }: FieldProps): VNode {
  const id = useId();
  const shared = {
    ...rest,
    id,
    dir: "auto" as const,
    "aria-describedby": hint && `${id}-hint`,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onInput(currentTarget.value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {rows ? <textarea rows={rows} {...shared} /> : <input autocomplete="off" {...shared} />}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** What became of the last attempt. It is in doubt until the board has answered, whatever came since. */
export function Outcome({ problem, inDoubt }: { problem?: Problem; inDoubt: boolean }): VNode | null {
  const line = useRef<HTMLParagraphElement>(null);
  useEffect(() => line.current?.scrollIntoView({ block: "nearest" }), [problem]);
  if (!problem && !inDoubt) return null;
  const why = problem ? sentence(problem.message) : "";
  return (
    <p class="problem" role="alert" ref={line}>
      {problem && problem.kind !== "away"
        ? `Refused. ${why}${inDoubt ? " The attempt before this one is not confirmed, and may have worked." : ""}`
        : `Not confirmed. ${why} Send it again as it is: it will be done only once.`}
    </p>
  );
}
