import { call, problemOf } from "../state/api.js";
import { asPerson } from "../state/person.js";
import { randomKey } from "../state/random-key.js";
import { sentence } from "../text/format.js";
import { type Attempt, type Draft, discard, draftAt, isHeld, keep, takenBack } from "./drafts.js";

/** For this long after a send, the box keeps its aim, for whoever types on. */
const TYPING_ON_MS = 3000;
const POST_GONE = "The post that it answers is no longer on the board. Send it again as a plain message.";

/**
 * Empties the box into the outbox, and posts that in order. What fails goes back into the box.
 * `vouched` says that the post which the draft answers is known to be the one that it was begun for.
 */
export async function send(draft: Draft, vouched: boolean, onSent?: () => void): Promise<void> {
  keep({ ...draft, text: "", outbox: [...draft.outbox, ...attemptsOf(draft)], problem: undefined });
  if (draft.outbox.length > 0) return;
  const isGone = !vouched && (await answersNothing(draft));
  for (let now = draftAt(draft); now?.outbox[0]; now = draftAt(draft)) {
    if (isGone) keep(readdressed(now));
    else if (await post(now, now.outbox[0])) onSent?.();
  }
  const left = draftAt(draft);
  if (left && !isHeld(left)) setTimeout(() => draftAt(left) === left && discard(left), TYPING_ON_MS);
}

/** Whether sending it would repeat its doubtful attempt, which the board then posts only once. */
export function isRetry({ text, doubtful }: Draft): boolean {
  return doubtful !== undefined && `${text}\n`.startsWith(`${doubtful.text}\n`);
}

function attemptsOf(draft: Draft): Attempt[] {
  const again = isRetry(draft) ? draft.doubtful : undefined;
  const text = again ? draft.text.slice(again.text.length + 1) : draft.text;
  const fresh = { text, key: randomKey(), ...asPerson() };
  return [...(again ? [again] : []), ...(text.trim() ? [fresh] : [])];
}

async function post(draft: Draft, attempt: Attempt): Promise<boolean> {
  const { replyToMs: _, ...to } = draft.to;
  const failure = await call("say", { session: draft.session, ...to, ...attempt }).then(
    () => undefined,
    problemOf,
  );
  const now = draftAt(draft);
  if (now?.outbox[0] !== attempt) return false;
  if (failure) {
    const mayBePosted = failure.kind === "away" || now.doubtful?.key === attempt.key;
    keep(takenBack(now, sentence(failure.message), mayBePosted ? attempt : undefined));
  } else keep({ ...now, outbox: now.outbox.slice(1), doubtful: undefined });
  return !failure;
}

async function answersNothing({ session, to: { replyTo, replyToMs } }: Draft): Promise<boolean> {
  if (!replyTo || replyToMs === undefined) return false;
  return call("posts", { session, beforeOrdinal: replyTo + 1, filter: {} }).then(
    ({ items: [found] }) => found?.ordinal !== replyTo || found.arrivedMs !== replyToMs,
    // A board that cannot read its record still takes posts.
    () => false,
  );
}

function readdressed(draft: Draft): Draft {
  const { toPaneId, toPersona } = draft.to;
  const label = draft.label.replace(/^Reply to/, "Message");
  return { ...takenBack(draft, POST_GONE, undefined), to: { toPaneId, toPersona }, label };
}
