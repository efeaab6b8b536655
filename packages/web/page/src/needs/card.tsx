import type { Need, NeedyTask } from "@postroom/web/protocol/stream";
import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Composer } from "../drafts/composer.js";
import { addressOf, type Draft, discard, draftAt, type Slot } from "../drafts/drafts.js";
import { Author, Cut, placeOf, Recipients } from "../feed/post.js";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { TaskActions } from "../tasks/task-actions.js";
import { counted, duration } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar } from "../ui/name.js";
import { tagClass } from "../ui/tones.js";
import { dismiss } from "./dismissed.js";
import { kindOf, subjectOf } from "./kinds.js";
import { soughtNeed } from "./notifications.js";

/** `unlisted`: the board's list is cut or unreadable, so the page cannot tell whether the need lasts. */
export type Standing = "waiting" | "dismissed" | "settled" | "unlisted";

const STANDING_WORDS = {
  waiting: "is waiting",
  dismissed: "is dismissed",
  settled: "no longer waits",
  unlisted: "is not listed",
};

interface Props {
  board: Board;
  need: Need;
  standing: Standing;
  onSent(): void;
}

export function Card({ board, need, standing, onSent }: Props): VNode {
  const { key, paneId, persona, question, note, task } = need;
  const { tag, advice } = kindOf(need);
  const waits = standing === "waiting";
  const slot = { session: board.session, place: key };
  const takesReply = !need.atPrompt && need.kind !== "died" && !task;
  // A reply to a note names no post, so an agent that waits for another reason would take it for the answer to that.
  const waitsAnew = useComputed(() =>
    board.needs.value.some((other) => other.paneId === paneId && other.key !== key && !other.task),
  ).value;
  const card = useRef<HTMLElement>(null);
  const isSought = useComputed(() => soughtNeed.value === key).value;
  useLayoutEffect(() => {
    if (!isSought) return;
    card.current?.focus();
    soughtNeed.value = "";
  }, [isSought]);

  const age = <Age need={need} waits={waits} />;
  const thread = question ? placeOf(question) : task && { thread: task.threadId };
  return (
    <article
      ref={card}
      class="need"
      tabIndex={-1}
      data-need={key}
      data-standing={standing}
      aria-label={`${subjectOf(need)} ${STANDING_WORDS[standing]}`}
    >
      <div class="need-head">
        <Avatar id={paneId} name={persona} />
        <Author paneId={paneId} persona={persona} />
        <span class={waits ? tagClass(need.kind, "warm") : "tag"}>
          {waits ? (question?.kind.toLowerCase() ?? tag) : standing}
        </span>
        {thread ? (
          <Link to={thread} class="permalink" title="Open the thread">
            {age}
          </Link>
        ) : (
          <span class="permalink">{age}</span>
        )}
        {waits && <Dismiss card={need} />}
      </div>
      {question && (
        <>
          <Recipients post={question} lead="Asks" />
          <Markdown text={question.text} />
          <Cut post={question} />
        </>
      )}
      {task && <TaskLine task={task} holdsBack={need.holdsBack} />}
      {note && <Markdown text={note} />}
      {task && standing !== "settled" && <TaskActions board={board} task={task} />}
      {takesReply && board.mayWrite.value && (
        <Composer
          {...slot}
          label={`Reply to ${subjectOf(need)}`}
          to={question ? addressOf(question) : { toPaneId: paneId, toPersona: persona }}
          need={need}
          outdated={!waits}
          quote={waitsAnew ? note : undefined}
          onSent={onSent}
        />
      )}
      {waits ? advice && <p class="fine">{advice}</p> : <Unsent board={board} slot={slot} />}
    </article>
  );
}

/** The second half of a double click would land on the card that has moved up. */
export function Dismiss({ card }: { card: Parameters<typeof dismiss>[0] }): VNode {
  return <IconButton icon="close" label="Dismiss" onClick={({ detail }) => detail < 2 && dismiss(card)} />;
}

/** A draft for a post of a session that has since been deleted. */
export function StrayCard({ board, draft }: { board: Board; draft: Draft }): VNode {
  const { session, place, to, label } = draft;
  return (
    <article class="need" aria-label="Unsent draft">
      <p class="fine">The post that this was begun for is no longer on the board.</p>
      {board.mayWrite.value && <Composer session={session} place={place} to={to} label={label} outdated />}
      <Unsent board={board} slot={draft} />
    </article>
  );
}

/** Stands under a draft that is all that keeps its card on show. */
function Unsent({ board, slot }: { board: Board; slot: Slot }): VNode | null {
  const text = useComputed(() => draftAt(slot)?.text).value;
  if (!text) return null;
  return (
    <>
      {!board.mayWrite.value && <Markdown text={text} />}
      <p class="fine">
        Your draft is kept.{" "}
        <button type="button" class="text-button" onClick={() => discard(slot)}>
          Discard
        </button>
      </p>
    </>
  );
}

function Age({ need: { kind, question, task, sinceMs }, waits }: { need: Need; waits: boolean }): VNode {
  const age = duration(nowMs.value - sinceMs);
  if (!waits || task || kind === "died") return <>{age} ago</>;
  return <>{question ? `waiting ${age}` : `for ${age}`}</>;
}

function TaskLine({ task, holdsBack }: { task: NeedyTask; holdsBack: number }): VNode {
  const { id, title, project } = task;
  return (
    <p class="need-task">
      <Link to={{ view: "tasks", project, task: id }} class="author" title="Open the task">
        Task <bdi>{visibleName(title ? `${id}: ${title}` : id)}</bdi>
      </Link>
      <span class="fine">
        <bdi>{visibleName(project)}</bdi>
        {project && holdsBack > 0 && " · "}
        {holdsBack > 0 && `needed directly by ${counted(holdsBack, "task")}`}
      </span>
    </p>
  );
}
