import type { Problem } from "@postroom/web/protocol/common";
import type { VNode } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { byName } from "../agents/roster.js";
import { call, problemOf } from "../state/api.js";
import type { Board } from "../state/board.js";
import { randomKey } from "../state/random-key.js";
import { go, route } from "../state/route.js";
import { storedSignal } from "../state/stored.js";
import { visibleName } from "../text/visible.js";

import { asPerson, Field, FormDialog, Outcome } from "./form.js";
import { projectNamer } from "./project-names.js";

const DRAFTS_MAX = 20;
const BLANK = { title: "", text: "", id: "", dependsOn: "", files: "" };

type Typed = typeof BLANK;

interface Draft extends Typed {
  readonly key: string;
  readonly session: string;
  /** Undefined until one of several is chosen. */
  readonly project: string | undefined;
  /** The project is typed, and not chosen. */
  readonly isNewProject: boolean;
  readonly open: boolean;
  readonly inDoubt: boolean;
}

/** At most one for each session. */
const drafts = storedSignal<readonly Draft[]>("sessionStorage", "task-drafts", []);

export function hasDraft(session: string): boolean {
  return drafts.value.some((draft) => draft.session === session && isBegun(draft));
}

/** `project` is for a new draft. One that is half written keeps its own. */
export function beginTask(session: string, project: string | undefined): void {
  const left = drafts.value.find((draft) => draft.session === session && isBegun(draft));
  const draft = left ?? { ...BLANK, key: randomKey(), session, project, isNewProject: false, inDoubt: false };
  const others = drafts.value.filter((other) => other.session !== session);
  drafts.value = [...others, { ...draft, open: true }].slice(-DRAFTS_MAX);
}

function isBegun({ title, text, id, dependsOn, files }: Draft): boolean {
  return title + text + id + dependsOn + files !== "";
}

/** Those that have tasks or agents. */
export function projectsOf(board: Board, withTasks: readonly string[]): string[] {
  const reported = board.agents.peek().flatMap(({ project }) => project || []);
  return [...new Set([...withTasks, ...reported])].sort(byName);
}

export function OpenDraft({ board, names }: { board: Board; names: readonly string[] }): VNode | null {
  const draft = drafts.value.find(({ session, open }) => open && session === board.session);
  return draft && board.mayWrite.value ? <AddDialog key={draft.key} {...{ board, names, draft }} /> : null;
}

function AddDialog(props: { board: Board; names: readonly string[]; draft: Draft }): VNode {
  const { board, names, draft } = props;
  const { key, session, project, inDoubt } = draft;
  const [sending, setSending] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const known = useMemo(() => projectsOf(board, names), [names.toSorted().join("\n")]);
  const amend = (parts: Partial<Draft>): void => {
    drafts.value = drafts.value.map((other) => (other.key === key ? { ...other, ...parts } : other));
  };
  const forget = (): void => {
    drafts.value = drafts.value.filter((other) => other.key !== key);
  };
  const typed = (part: keyof Typed) => ({
    value: draft[part],
    readOnly: sending,
    onInput: (value: string) => amend({ [part]: value }),
  });

  const send = async (): Promise<void> => {
    if (sending || project === undefined) return;
    if (draft.title.trim() === "") return setProblem({ kind: "refused", message: "a task needs a title" });
    setSending(true);
    setProblem(undefined);
    amend({ inDoubt: true });
    const place = { session, project: draft.isNewProject ? project.trim() : project };
    const task = { id: draft.id, title: draft.title.trim(), text: draft.text };
    const lists = { dependsOn: listIn(draft.dependsOn), files: listIn(draft.files) };
    const from = route.peek();
    try {
      const { id } = await call("addTask", { ...place, ...asPerson(), key, ...task, ...lists });
      forget();
      if (route.peek() === from) go({ view: "tasks", ...place, task: id });
    } catch (error) {
      const problem = problemOf(error);
      setProblem(problem);
      amend({ open: true, inDoubt: inDoubt || problem.kind === "away" });
    }
    setSending(false);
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
      <div class="actions">
        <button type="button" class="button" disabled={sending} onClick={forget}>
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
  const { project, isNewProject } = draft;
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
