import type { VNode } from "preact";
import { useId, useMemo } from "preact/hooks";
import { byName } from "../agents/roster.js";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { asPerson } from "../state/person.js";
import { randomKey } from "../state/random-key.js";
import { go, route } from "../state/route.js";
import { visibleName } from "../text/visible.js";
import { type Begun, BegunList, useSending } from "./begun.js";
import { Field, FormDialog, Outcome } from "./form.js";
import { projectNamer } from "./project-names.js";

const BLANK = { title: "", text: "", id: "", dependsOn: "", files: "" };

type Typed = typeof BLANK;

interface Draft extends Typed, Begun {
  /** Undefined until one of several is chosen. */
  readonly project: string | undefined;
  /** The project is typed, and not chosen. */
  readonly isNewProject: boolean;
  /** Who made the last attempt. */
  readonly by?: ReturnType<typeof asPerson>;
}

/** At most one for each session. */
const drafts = new BegunList<Draft>(
  "task-drafts",
  (draft) => draft.title + draft.text + draft.id + draft.dependsOn + draft.files,
);

export function draftIn(session: string): Draft | undefined {
  return drafts.all.value.find((draft) => draft.session === session);
}

/** `project` is for a new draft. One that is half written keeps its own. */
export function beginTask(session: string, project: string | undefined): void {
  const left = draftIn(session);
  const draft = left ?? { ...BLANK, key: randomKey(), session, project, isNewProject: false, inDoubt: false };
  drafts.put({ ...draft, open: true }, left);
}

/** Those that have tasks or agents. */
export function projectsOf(board: Board, withTasks: readonly string[]): string[] {
  const reported = board.agents.peek().flatMap(({ project }) => project || []);
  return [...new Set([...withTasks, ...reported])].sort(byName);
}

export function OpenDraft({ board, names }: { board: Board; names: readonly string[] }): VNode | null {
  const draft = drafts.openIn(board.session);
  return draft && board.mayWrite.value ? <AddDialog key={draft.key} {...{ board, names, draft }} /> : null;
}

/** The board knows a retry only if it is the same in every part, so a draft that is in doubt cannot be edited. */
function AddDialog(props: { board: Board; names: readonly string[]; draft: Draft }): VNode {
  const { board, names, draft } = props;
  const { key, session, project, inDoubt } = draft;
  const { sending, problem, attempt } = useSending(drafts, draft);
  const known = useMemo(() => projectsOf(board, names), [names.toSorted().join("\n")]);
  const amend = (parts: Partial<Draft>): void => drafts.amend(key, parts);
  const typed = (part: keyof Typed) => ({
    value: draft[part],
    readOnly: inDoubt,
    onInput: (value: string) => amend({ [part]: value }),
  });

  const send = async (): Promise<void> => {
    if (sending || project === undefined) return;
    const by = (inDoubt && draft.by) || asPerson();
    amend({ by });
    const place = { session, project: draft.isNewProject ? project.trim() : project };
    const task = { id: draft.id, title: draft.title.trim(), text: draft.text };
    const lists = { dependsOn: listIn(draft.dependsOn), files: listIn(draft.files) };
    const from = route.peek();
    const failure = await attempt(async () => {
      const { id } = await call("addTask", { ...place, ...by, key, ...task, ...lists });
      if (route.peek() === from) go({ view: "tasks", ...place, task: id });
    });
    // The board would not refuse a retry of what it had added.
    if (failure?.kind === "refused") amend({ inDoubt: false });
  };

  return (
    <FormDialog title="Add a task" onClose={() => amend({ open: false })} onSubmit={send}>
      <Field label="Title" required {...typed("title")} />
      <Field label="What is to be done" rows={3} {...typed("text")} />
      <ProjectChoice known={known} draft={draft} amend={amend} />
      <div class="field-pair">
        <Field label="Id" hint="If empty, it is made from the title." {...typed("id")} />
        <Field label="Depends on" hint="Ids, with commas between." {...typed("dependsOn")} />
      </div>
      <Field
        label="Files"
        hint="One on each line, from the project's root. Its holder has them to itself."
        rows={2}
        {...typed("files")}
      />
      {!sending && <Outcome problem={problem} inDoubt={inDoubt} />}
      {!sending && inDoubt && <p class="fine">It may be on the board already, so it cannot be edited.</p>}
      <div class="actions">
        <button type="button" class="button" disabled={sending} onClick={() => drafts.forget(key)}>
          Discard
        </button>
        <button type="submit" class="button primary" disabled={sending}>
          Add task
        </button>
      </div>
    </FormDialog>
  );
}

function ProjectChoice(props: { known: string[]; draft: Draft; amend(parts: Partial<Draft>): void }): VNode {
  const { known, draft, amend } = props;
  const { project, isNewProject, inDoubt } = draft;
  const id = useId();
  const choices = [...new Set([...known, ...(isNewProject ? [] : [project ?? ""]), ""])];
  const nameProject = projectNamer(choices);
  const choose = (value: string): void =>
    amend({
      isNewProject: value === "new",
      project: value === "new" ? "" : value ? value.slice(1) : undefined,
    });
  return (
    <>
      <div class="field">
        <label for={id}>Project</label>
        <select
          id={id}
          required
          disabled={inDoubt}
          value={isNewProject ? "new" : project === undefined ? "" : `=${project}`}
          onChange={({ currentTarget }) => choose(currentTarget.value)}
        >
          {project === undefined && <option value="">Choose…</option>}
          {choices.map((choice) => (
            <option key={choice} value={`=${choice}`}>
              {visibleName(nameProject(choice))}
            </option>
          ))}
          <option value="new">Another…</option>
        </select>
      </div>
      {isNewProject && (
        <Field
          label="Its name"
          hint="As its agents have it: the path of the repository, or POSTROOM_PROJECT."
          required
          readOnly={inDoubt}
          value={project ?? ""}
          onInput={(project) => amend({ project })}
        />
      )}
    </>
  );
}

function listIn(text: string): string[] {
  return text.split(/[,\n]/).flatMap((item) => item.trim() || []);
}
