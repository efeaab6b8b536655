import type { Post } from "@postroom/web/protocol/posts";
import type { VNode } from "preact";
import { Author, hasRead, placeOf, Receipt } from "../feed/post.js";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { excerpt } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name } from "../ui/name.js";
import { dismiss, isDismissed } from "./dismissed.js";

/** How long an answer stays on show after it was given: if it has been read, and if not. */
const [READ_SHOWN_MS, UNREAD_SHOWN_MS] = [10 * 60_000, 24 * 3_600_000];
const ANSWERS_SHOWN = 5;

/** The newest of people's answers and messages to agents, so that they can see whether each has been read. */
export function recentAnswers(board: Board): Post[] {
  return board.posts.value
    .filter((post) => post.person && post.toPaneId && (post.answered.length > 0 || post.root))
    .filter((post) => nowMs.value - post.arrivedMs < (hasRead(board, post) ? READ_SHOWN_MS : UNREAD_SHOWN_MS))
    .filter((post) => !isDismissed(cardOf(post)))
    .slice(-ANSWERS_SHOWN)
    .reverse();
}

export function Answered({ board, answer }: { board: Board; answer: Post }): VNode {
  const { toPaneId: paneId, toPersona: persona, answered } = answer;
  const question = board.posts.value.findLast(({ ordinal }) => answered.includes(ordinal));
  return (
    <article class="need answered" aria-label={`Answer to ${visibleName(persona || paneId)}`}>
      <div class="need-head">
        <Avatar id={paneId} name={persona} />
        <Author paneId={paneId} persona={persona} />
        <Receipt board={board} post={answer} />
        <Link to={placeOf(answer)} class="permalink">
          Thread
        </Link>
        <IconButton icon="close" label="Dismiss" onClick={() => dismiss(cardOf(answer))} />
      </div>
      {question && (
        <p class="excerpt">
          <Name>{excerpt(question.text)}</Name>
        </p>
      )}
      <p class="excerpt answer">
        <Name>{`${answer.persona}: ${excerpt(answer.text)}`}</Name>
      </p>
    </article>
  );
}

function cardOf({ ordinal, arrivedMs }: Post): { key: string } {
  return { key: `answer ${ordinal} ${arrivedMs}` };
}
