import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Author, hasRead, placeOf, Receipt } from "../feed/post.js";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { nameOf } from "../state/names.js";
import { counted, number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Link } from "../ui/link.js";
import { Avatar, Excerpt } from "../ui/name.js";
import { ANSWERS_MAX, type Answer, useAnswers } from "./answers.js";
import { Dismiss } from "./card.js";
import { isDismissed } from "./dismissed.js";
import { useSteady } from "./steady.js";

/** How long an answer stays on show after it was given: if it has been read, and if not. */
const [READ_SHOWN_MS, UNREAD_SHOWN_MS] = [10 * 60_000, 24 * 3_600_000];
const [FIRST_SHOWN, MORE_SHOWN] = [5, 50];

/** People's recent answers and messages to agents, so that they can see whether each has been read. */
export function Answered({ board }: { board: Board }): VNode | null {
  const all = useAnswers(board);
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const recent = useSteady(() =>
    all.value.filter((answer) => isRecent(board, answer) && !isDismissed(answer.post)),
  ).value;
  if (recent.length === 0) return null;
  const more = Math.min(recent.length - limit, MORE_SHOWN);
  return (
    <>
      <h3 class="group">Answered</h3>
      {recent.slice(0, limit).map((answer) => (
        <AnswerCard key={answer.post.ordinal} board={board} answer={answer} />
      ))}
      {more > 0 ? (
        <button type="button" class="text-button" onClick={() => setLimit(limit + MORE_SHOWN)}>
          Show {counted(more, "more answer")}
        </button>
      ) : (
        recent.length === ANSWERS_MAX && (
          <p class="fine">These are the newest {number(ANSWERS_MAX)}. The feed has the rest.</p>
        )
      )}
    </>
  );
}

function isRecent(board: Board, { post }: Answer): boolean {
  return nowMs.value - post.arrivedMs < (hasRead(board, post) ? READ_SHOWN_MS : UNREAD_SHOWN_MS);
}

function AnswerCard({ board, answer: { post, question } }: { board: Board; answer: Answer }): VNode {
  const { toPaneId: paneId, toPersona: persona } = post;
  return (
    <article class="need answered" aria-label={`Answer to ${visibleName(nameOf(paneId, persona))}`}>
      <div class="need-head">
        <Avatar id={paneId} name={persona} />
        <Author paneId={paneId} persona={persona} />
        <Receipt board={board} post={post} />
        <Link to={placeOf(post)} class="permalink">
          Thread
        </Link>
        <Dismiss card={post} />
      </div>
      {question && (
        <p class="excerpt">
          <Excerpt text={question.text} />
        </p>
      )}
      <p class="excerpt answer">
        <Excerpt text={`${nameOf(post.paneId, post.persona)}: ${post.text}`} />
      </p>
    </article>
  );
}
