import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { dismiss, isDismissed, type Need, restore } from "../state/needs.js";
import { duration, excerpt, number } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name } from "../ui/name.js";
import { Empty } from "../ui/notice.js";
import { addressOf, Composer } from "./composer.js";
import { Author, placeOf, Receipt } from "./post.js";

const WAITING_SHOWN = 50;
const ANSWERED_SHOWN = 5;

export function NeedsYou({ board }: { board: Board }): VNode {
  /** A need that someone is answering stays, even if it is settled meanwhile. */
  const drafting = useRef(new Map<string, Need>()).current;
  const [, redraw] = useState({});
  const needs = board.needs.value.filter((need) => !isDismissed(need));
  const dismissed = board.needs.value.filter((need) => !need.answer && isDismissed(need));
  const waiting = needs.filter(({ answer }) => !answer);
  const answered = needs.filter(({ answer, key }) => answer && !drafting.has(key));
  const shown = new Map([
    ...drafting,
    ...waiting.slice(0, WAITING_SHOWN).map((need) => [need.key, need] as const),
  ]);
  const noteDraft = (need: Need, held: boolean): void => {
    if (held) drafting.set(need.key, need);
    else if (drafting.delete(need.key)) redraw({});
  };

  return (
    <section
      class="pane needs"
      aria-labelledby="needs-title"
      data-empty={shown.size + answered.length + dismissed.length === 0}
    >
      <div class="pane-head">
        <h2 id="needs-title">Needs you</h2>
        {waiting.length > 0 && <span class="count urgent">{number(waiting.length)}</span>}
      </div>
      <div class="pane-body">
        {[...shown.values()]
          .sort((a, b) => a.sinceMs - b.sinceMs)
          .map((need) => (
            <Waiting
              key={need.key}
              board={board}
              need={need}
              settled={!waiting.includes(need)}
              onDraft={(held) => noteDraft(need, held)}
            />
          ))}
        {waiting.length > WAITING_SHOWN && (
          <p class="fine">{number(waiting.length - WAITING_SHOWN)} more follow as these are answered.</p>
        )}
        {shown.size === 0 && (
          <Empty icon="check" title="Nothing needs you">
            <p>Blocked agents and open questions appear here.</p>
          </Empty>
        )}
        {answered.length > 0 && <h3 class="group">Answered</h3>}
        {answered
          .sort((a, b) => (b.answer?.ordinal ?? 0) - (a.answer?.ordinal ?? 0))
          .slice(0, ANSWERED_SHOWN)
          .map((need) => (
            <Answered key={`${need.key} ${need.answer?.ordinal}`} board={board} need={need} />
          ))}
        {dismissed.length > 0 && (
          <button type="button" class="text-button" onClick={() => restore(dismissed)}>
            Show {number(dismissed.length)} dismissed
          </button>
        )}
        {board.questionsUnchecked.value && (
          <p class="fine">
            The record may hold older questions. <Link to={{ kind: "question" }}>List them all</Link>
          </p>
        )}
      </div>
    </section>
  );
}

interface WaitingProps {
  board: Board;
  need: Need;
  settled: boolean;
  onDraft(held: boolean): void;
}

function Waiting({ board, need, settled, onDraft }: WaitingProps): VNode {
  const { paneId, persona, question, agent, blocking } = need;
  const name = visibleName(persona || paneId);
  const recipient = question?.toPersona || question?.toPaneId;
  const age = duration(nowMs.value - need.sinceMs);
  return (
    <article class="need" aria-label={`${name} is waiting`}>
      <div class="need-head">
        <Avatar id={paneId} name={persona} />
        <Author paneId={paneId} persona={persona} />
        {settled ? (
          <span class="tag">settled</span>
        ) : (
          <span class="tag warm">{blocking ? "blocked" : "question"}</span>
        )}
        {question ? (
          <Link to={placeOf(question)} class="permalink" title="Open the thread">
            waiting {age}
          </Link>
        ) : (
          <span class="permalink">waiting {age}</span>
        )}
        <IconButton icon="close" label="Dismiss" onClick={() => dismiss(need)} />
      </div>
      {recipient && (
        <p class="to">
          Asks <Name>{recipient}</Name>
        </p>
      )}
      <Markdown text={question?.text ?? (agent?.note || "*It gave no reason.*")} />
      <Composer
        session={board.session}
        place={need.key}
        label={`Reply to ${name}`}
        to={question ? addressOf(question) : { toPaneId: paneId, toPersona: persona }}
        onDraft={onDraft}
      />
    </article>
  );
}

function Answered({ board, need }: { board: Board; need: Need }): VNode | null {
  const { paneId, persona, question, answer } = need;
  if (!answer) return null;
  return (
    <article class="need answered" aria-label={`Answer to ${visibleName(persona || paneId)}`}>
      <div class="need-head">
        <Avatar id={paneId} name={persona} />
        <Author paneId={paneId} persona={persona} />
        {need.blocking && <span class="tag warm">blocked</span>}
        <Receipt board={board} post={{ ...answer, toPaneId: paneId }} />
        <Link to={placeOf(answer)} class="permalink">
          Thread
        </Link>
        <IconButton icon="close" label="Dismiss" onClick={() => dismiss(need)} />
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
