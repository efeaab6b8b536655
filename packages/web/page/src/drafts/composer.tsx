import type { Problem } from "@postroom/web/protocol/common";
import type { Draft, Post } from "@postroom/web/protocol/posts";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { call, problemOf } from "../state/api.js";
import { personName, personPaneId } from "../state/person.js";
import { recall, remember } from "../state/stored.js";
import { sentence } from "../text/format.js";

const NO_ATTEMPT = { text: "", key: "" };

export type Address = Pick<Draft, "threadId" | "replyTo" | "toPaneId" | "toPersona">;

export function addressOf({ threadId, ordinal, paneId, persona }: Post): Address {
  return { threadId, replyTo: ordinal, toPaneId: paneId, toPersona: persona };
}

interface Props {
  session: string;
  /** Names this box, under which its text survives leaving the screen and a reload. */
  place: string;
  label: string;
  to: Address;
  /** Hears whether the box holds text that is not yet sent. */
  onDraft?(held: boolean): void;
  onSent?(): void;
}

export function Composer({ session, place, label, to, onDraft, onSent }: Props): VNode {
  const storeKey = `draft:${session}:${place}`;
  const [text, setText] = useState(() => recall("sessionStorage", storeKey, ""));
  const [problem, setProblem] = useState("");
  const [sending, setSending] = useState(false);
  /** Sending the same text again after a failure, or a reload, uses the same key, so it is posted once. */
  const attemptKey = `attempt:${session}:${place}`;
  const attempt = useRef(recall("sessionStorage", attemptKey, NO_ATTEMPT));

  const edit = (typed: string): void => {
    setText(typed);
    remember("sessionStorage", storeKey, typed || undefined);
    onDraft?.(typed !== "");
  };
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (sending || !text.trim()) return;
    if (attempt.current.text !== text) attempt.current = { text, key: randomKey() };
    remember("sessionStorage", attemptKey, attempt.current);
    setSending(true);
    setProblem("");
    try {
      await call("say", {
        session,
        paneId: personPaneId(),
        persona: personName.value,
        ...to,
        ...attempt.current,
      });
      attempt.current = NO_ATTEMPT;
      remember("sessionStorage", attemptKey, undefined);
      edit("");
      onSent?.();
    } catch (error) {
      setProblem(wordsFor(problemOf(error)));
    }
    setSending(false);
  };
  const sendOnEnter = (event: KeyboardEvent): void => {
    // A touch keyboard has no Shift+Enter, so there Enter starts a new line.
    const wanted =
      event.ctrlKey || event.metaKey || !(event.shiftKey || matchMedia("(pointer: coarse)").matches);
    if (event.key === "Enter" && wanted && !event.isComposing) void send(event);
  };

  return (
    <form class="composer" onSubmit={send}>
      <div class="composer-box">
        <textarea
          rows={1}
          dir="auto"
          aria-label={label}
          placeholder={`${label}…`}
          value={text}
          readOnly={sending}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={sendOnEnter}
        />
        <button type="submit" class={text.trim() ? "button primary" : "button"} disabled={sending}>
          Send
        </button>
      </div>
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
    </form>
  );
}

function wordsFor({ kind, message }: Problem): string {
  return kind === "away"
    ? `Not confirmed. ${sentence(message)} Send it again: it will be posted only once.`
    : `Not sent. ${sentence(message)}`;
}

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP beyond loopback. */
function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join("");
}
