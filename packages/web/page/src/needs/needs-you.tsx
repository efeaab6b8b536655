import type { Need, NeedyTask } from "@postroom/web/protocol/stream";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { addressOf, Composer } from "../drafts/composer.js";
import { Author, Cut, placeOf, Recipients } from "../feed/post.js";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { counted, duration, number } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { visible, visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar } from "../ui/name.js";
import { Empty } from "../ui/notice.js";
import { Answered, recentAnswers } from "./answered.js";
import { dismiss, isDismissed, restore } from "./dismissed.js";

const WAITING_SHOWN = 50;

/** For each kind of need but a question: its tag, the tag's tone, and what to do. */
const KINDS: Readonly<Record<string, readonly [tag: string, tone: string, advice: string]>> = {
  prompt: ["at a prompt", "warm", "Answer in its terminal. A message cannot."],
  blocked: ["blocked", "warm", "It stays here until it says that it can go on."],
  silent: ["silent", "bad", "It should be working, and gives no sign. Look at its terminal."],
  died: ["died", "bad", "Start it again in its folder to carry on, or give it up with postroom board leave."],
  unread: [
    "not woken",
    "warm",
    "Prompt it in its terminal. If agents have woken it too often, your message will do.",
  ],
  failed: ["task failed", "bad", "Try it again with postroom board tasks retry, or give it up with cancel."],
  cancelled: [
    "task cancelled",
    "warm",
    "Bring it back with postroom board tasks retry, or go on without it with done.",
  ],
  review: ["review", "warm", "Accept it with postroom board tasks done, or send it back with rework."],
};

export function NeedsYou({ board }: { board: Board }): VNode {
  /** A need that someone is answering stays, even if it is settled meanwhile. */
  const drafting = useRef(new Map<string, Need>()).current;
  const [, redraw] = useState({});
  const listed = board.fleet.value?.needs;
  const waiting = board.needs.value.filter((need) => !isDismissed(need));
  const dismissed = board.needs.value.filter(isDismissed);
  const answered = recentAnswers(board);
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
      data-empty={listed !== undefined && shown.size + answered.length + dismissed.length === 0}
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
              settled={!waiting.some(({ key }) => key === need.key)}
              onDraft={(held) => noteDraft(need, held)}
            />
          ))}
        {waiting.length > WAITING_SHOWN && (
          <p class="fine">{number(waiting.length - WAITING_SHOWN)} more follow as these are answered.</p>
        )}
        {listed?.more && <p class="fine">More are waiting than this page can list.</p>}
        {!listed && <p class="fine">The board cannot tell who needs you until it can read its record.</p>}
        {listed && !listed.more && shown.size === 0 && (
          <Empty icon="check" title="Nothing needs you">
            <p>Questions appear here, agents that are stuck or have died, and tasks that wait for you.</p>
          </Empty>
        )}
        {answered.length > 0 && <h3 class="group">Answered</h3>}
        {answered.map((answer) => (
          <Answered key={answer.ordinal} board={board} answer={answer} />
        ))}
        {dismissed.length > 0 && (
          <button type="button" class="text-button" onClick={() => restore(dismissed)}>
            Show {number(dismissed.length)} dismissed
          </button>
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
  const { paneId, persona, question, note, task } = need;
  const name = visibleName(persona || paneId);
  const kind = need.atPrompt ? "prompt" : need.kind;
  const [tag, tone, advice] = KINDS[kind] ?? [question?.kind.toLowerCase() ?? kind, "warm", ""];
  const age = duration(nowMs.value - need.sinceMs);
  return (
    <article class="need" aria-label={`${task ? `Task ${visibleName(task.id)}` : name} is waiting`}>
      <div class="need-head">
        <Avatar id={paneId} name={persona} />
        <Author paneId={paneId} persona={persona} />
        <span class={settled ? "tag" : `tag ${tone}`}>{settled ? "settled" : tag}</span>
        {question ? (
          <Link to={placeOf(question)} class="permalink" title="Open the thread">
            waiting {age}
          </Link>
        ) : (
          <span class="permalink">{kind === "died" || task ? `${age} ago` : `for ${age}`}</span>
        )}
        <IconButton icon="close" label="Dismiss" onClick={() => dismiss(need)} />
      </div>
      {question && (
        <>
          <Recipients board={board} post={question} lead="Asks" />
          <Markdown text={question.text} />
          <Cut post={question} />
        </>
      )}
      {task && <TaskLine task={task} holdsBack={need.holdsBack} />}
      {note && (
        <p class="prose as-typed" dir="auto">
          {visible(note)}
        </p>
      )}
      {advice && !settled && <p class="fine">{advice}</p>}
      {kind !== "prompt" && kind !== "died" && !task && (
        <Composer
          session={board.session}
          place={need.key}
          label={`Reply to ${name}`}
          to={question ? addressOf(question) : { toPaneId: paneId, toPersona: persona }}
          onDraft={onDraft}
        />
      )}
    </article>
  );
}

function TaskLine({ task, holdsBack }: { task: NeedyTask; holdsBack: number }): VNode {
  const { id, title, project, threadId } = task;
  return (
    <p class="prose as-typed">
      <Link to={{ thread: threadId }} class="author" title="Open the thread">
        Task <bdi>{visibleName(title ? `${id}: ${title}` : id)}</bdi>
      </Link>
      {project && (
        <span class="fine">
          {" "}
          in <bdi>{visibleName(project)}</bdi>
        </span>
      )}
      {holdsBack > 0 && <span class="fine">, needed directly by {counted(holdsBack, "task")}</span>}
    </p>
  );
}
