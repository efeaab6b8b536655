import type { WholeTask } from "@postroom/web/protocol/tasks";
import type { VNode } from "preact";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { asPerson } from "../state/person.js";
import { pauseByTotal, usePolled } from "../state/use-polled.js";
import { counted, sentence } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Alert } from "../ui/notice.js";
import { useSending } from "./begun.js";
import { ACTIONS, actionsFor, begin, type Change, changes, isAsSeen } from "./changes.js";
import { Field, FormDialog, Outcome } from "./form.js";
import { HolderChoice } from "./holder-choice.js";
import { LastWord, useLastWord } from "./last-word.js";
import { idsOf, situationOf } from "./words.js";

const IDS_SHOWN = 5;

/** The dialog of the change that is open in this session. It stands apart from the row or card that began it. */
export function OpenChange({ board }: { board: Board }): VNode | null {
  const change = changes.openIn(board.session);
  return change && board.mayWrite.value ? (
    <ChangeDialog key={change.key} board={board} change={change} />
  ) : null;
}

function ChangeDialog({ board, change }: { board: Board; change: Change }): VNode {
  const { key, session, action, task: seen, note, to, inDoubt } = change;
  const { project, id, title } = seen;
  const polled = usePolled(key, (signal) => call("task", { session, project, id }, signal), pauseByTotal);
  const { word, known } = useLastWord(board, seen.threadId);
  const { sending, problem, attempt } = useSending(changes, change);
  const now = polled.value?.task?.threadId === seen.threadId ? polled.value.task : undefined;
  const changed = !sending && polled.value !== undefined && !(now && isAsSeen(seen, now));
  const isNews = !sending && word !== undefined && word.ordinal > change.head;
  const ready = now !== undefined && known && !changed && !isNews && !sending;
  const { label, effect } = ACTIONS[action];
  const state = action === "reassign" && to === "" ? "ready" : ACTIONS[action].state;
  const worked = changed && inDoubt && (state ? now?.state === state : now?.paneId === to);
  const close = (): void => (worked ? changes.forget(key) : changes.amend(key, { open: false }));
  // Going on takes a click of its own, so that one which was aimed before the warning appeared does nothing.
  const goOn = (task: WholeTask): void =>
    begin({ session, head: word?.ordinal ?? change.head }, action, task);

  const send = async (): Promise<void> => {
    if (!ready) return;
    const expected = { expectedStateSinceMs: seen.stateSinceMs, expectedPaneId: seen.paneId };
    const request = { session, project, id, key, state, toPaneId: to ?? "", note, ...expected };
    await attempt(() => call("changeTask", { ...request, ...asPerson() }));
    polled.refresh();
  };

  return (
    <FormDialog title={`${label} “${visibleName(id)}”`} onClose={close} onSubmit={send}>
      <p>
        <strong dir="auto">{visibleName(title || id)}</strong>
      </p>
      <p class="fine">
        {project && (
          <>
            In <bdi>{visibleName(project)}</bdi>.{" "}
          </>
        )}
        {!changed && `It ${situationOf(seen)}.`}
      </p>
      {!changed && (
        <p>
          {effect} {now && consequenceOf(state, now)}
        </p>
      )}
      {action === "reassign" && (
        <HolderChoice board={board} task={seen} value={to} onChoose={(to) => changes.amend(key, { to })} />
      )}
      <Field
        label={action === "rework" ? "What is to be changed" : "Note"}
        hint={action === "rework" ? "It is posted in the task's thread." : "Optional, for the task's thread."}
        rows={2}
        required={action === "rework"}
        readOnly={sending}
        value={note}
        onInput={(note) => changes.amend(key, { note })}
      />
      {word && <LastWord post={word} />}
      {worked && now ? (
        <p class="task-notice" role="status">
          The answer was lost, but the task {situationOf(now)} now, as you asked.
        </p>
      ) : changed || isNews ? (
        <div class="task-notice warm" role="alert">
          <strong>This task has changed since you began.</strong>{" "}
          {changed && (now ? `Now it ${situationOf(now)}. ` : "It is no longer on the board. ")}
          {isNews && "An agent has written in its thread, as shown above. "}
          {inDoubt ? "Your attempt is not confirmed, and may have worked." : "You have done nothing to it."}
          {now && actionsFor(now.state, now.withPerson).includes(action) && (
            <button type="button" class="text-button" onClick={() => goOn(now)}>
              Go on with it as it is now
            </button>
          )}
        </div>
      ) : (
        !sending && <Outcome problem={problem} inDoubt={inDoubt} />
      )}
      {polled.problem && !polled.value && (
        <Alert>The task cannot be read. {sentence(polled.problem.message)}</Alert>
      )}
      <div class="actions">
        <button type="button" class="button" onClick={close}>
          {action === "cancel" && !changed && !inDoubt ? "Keep it" : "Close"}
        </button>
        {!worked && (
          <button
            type="submit"
            class={action === "cancel" ? "button danger" : "button primary"}
            disabled={!ready}
          >
            {label}
          </button>
        )}
      </div>
    </FormDialog>
  );
}

function consequenceOf(state: string, { holdsBack, holdsBackInAll }: WholeTask): string {
  if (state !== "cancelled" && state !== "done") return "";
  if (holdsBack.total === 0) return "No task waits for it.";

  const total = state === "done" ? holdsBack.total : holdsBackInAll;
  const ids = idsOf(holdsBack.items.slice(0, IDS_SHOWN), total);
  return state === "done"
    ? `${counted(total, "task")} will stop waiting for it: ${ids}.`
    : `That holds back ${counted(total, "task")}: ${ids}.`;
}
