import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Alert } from "../ui/notice.js";
import { type Address, type Aim, type Draft, discard, draftAt, isHeld, keep, type Slot } from "./drafts.js";
import { isSendKey } from "./keys.js";
import { isRetry, send } from "./send.js";

/** `place` names the box. Its aim is for a new text: one that is begun keeps the aim that it had then. */
interface Props extends Slot, Aim {
  /** What the box answers may have left the board. */
  outdated?: boolean;
  /** Is sent above the text, to say what that answers. */
  quote?: string | undefined;
  onSent?(): void;
}

/** Another place is another box, so the focus never passes from one recipient to the next. */
export function Composer(props: Props): VNode {
  return <Box key={`${props.session} ${props.place}`} {...props} />;
}

function Box({ session, place, to, label, need, outdated, quote, onSent }: Props): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const blank: Draft = { session, place, to, label, need, text: "", outbox: [] };
  const stored = useComputed(() => draftAt(blank));
  const current = (): Draft => {
    const found = stored.value;
    // A draft that has just been sent holds nothing but its recipient, for whoever types on.
    return found && (isHeld(found) || found.to.toPaneId !== to.toPaneId) ? found : blank;
  };
  const draft = current();
  const moved = !isSame(draft.to, to);
  const sending = draft.outbox.length > 0;
  const shownLabel = moved ? draft.label : label;

  const isOfAnotherPost = draft.to.replyTo === to.replyTo && draft.to.replyToMs !== to.replyToMs;
  useLayoutEffect(() => {
    if (!isOfAnotherPost || sending) return;
    discard(draft);
    if (draft.text) keep({ ...draft, place: `${place} ${draft.to.replyToMs}`, stray: true });
  }, [isOfAnotherPost, sending]);

  const edit = (text: string): void => {
    const edited = { ...current(), text };
    // Someone who has deleted all has no draft, and may begin one for whoever is now the natural recipient.
    if (isHeld(edited)) keep(edited);
    else discard(edited);
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    box.current?.focus();
    if (current().text.trim())
      void send(quote ? quoting(current(), quote) : current(), !moved && !outdated, onSent);
  };
  const readdress = (): void => {
    keep({ ...blank, text: draft.text });
    box.current?.focus();
  };

  return (
    <form class="composer" onSubmit={submit}>
      {(moved || (draft.text !== "" && to.toPaneId)) && (
        <p class="fine composer-to">
          <span>{moved ? wordsForAim(draft) : label}</span>
          {moved && !sending && !outdated && (
            <button type="button" class="text-button" onClick={readdress}>
              {wordsForAim(blank)} instead
            </button>
          )}
        </p>
      )}
      <div class="composer-box">
        <textarea
          ref={box}
          rows={1}
          dir="auto"
          aria-label={shownLabel}
          placeholder={sending ? "Sending…" : `${shownLabel}…`}
          value={draft.text}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={(event) => isSendKey(event) && submit(event)}
        />
        <button type="submit" class={draft.text.trim() ? "button primary" : "button"}>
          Send
        </button>
      </div>
      {draft.problem && <Alert>{wordsForProblem(draft)}</Alert>}
    </form>
  );
}

function quoting(draft: Draft, text: string): Draft {
  const quote = text.replace(/^/gm, "> ");
  return draft.doubtful || draft.text.startsWith(quote)
    ? draft
    : { ...draft, text: `${quote}\n\n${draft.text}` };
}

function isSame(a: Address, b: Address): boolean {
  return (["toPaneId", "threadId", "replyTo", "replyToMs"] as const).every((part) => a[part] === b[part]);
}

function wordsForAim({ label, to }: Aim): string {
  return to.replyTo ? `${label} (#${to.replyTo})` : label;
}

function wordsForProblem(draft: Draft): string {
  if (!draft.doubtful) return `Not sent. ${draft.problem}`;
  const advice = isRetry(draft)
    ? "Send it again: it will be posted only once."
    : "The text from before your change may have been posted, and this will be a new post.";
  return `Not confirmed. ${draft.problem} ${advice}`;
}
