// An export and a delete name their session when they begin. They are kept here, where no change of screen reaches.

import type { Problem } from "@postroom/web/protocol/common";
import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { exportSession, problemOf } from "../state/api.js";
import { sentence } from "../text/format.js";
import { Dialog } from "../ui/dialog.js";
import { DeleteDialog } from "./delete-dialog.js";

/** The browser reads a download from its link after the click has returned. */
const DOWNLOAD_MS = 60_000;

export const exporting = signal<readonly string[]>([]);
/** Told one at a time, oldest first. */
const failures = signal<readonly { id: number; title: string; text: string }[]>([]);
const deleting = signal<{ id: number; session: string } | undefined>(undefined);
let lastId = 0;

export function askToDelete(session: string): void {
  deleting.value ??= { id: ++lastId, session };
}

function tell(title: string, { message }: Problem, more = ""): void {
  failures.value = [...failures.value, { id: ++lastId, title, text: `${sentence(message)} ${more}` }];
}

export async function startExport(session: string): Promise<void> {
  if (exporting.value.includes(session)) return;
  exporting.value = [...exporting.value, session];
  try {
    const href = URL.createObjectURL(await exportSession(session));
    Object.assign(document.createElement("a"), { href, download: `${session}.jsonl` }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  } catch (error) {
    tell(`“${session}” was not exported`, problemOf(error), "No file was saved.");
  }
  exporting.value = exporting.value.filter((name) => name !== session);
}

export function SessionDialogs(): VNode {
  const [failure] = failures.value;
  const acknowledge = (): void => {
    failures.value = failures.value.filter((other) => other !== failure);
  };
  const asked = deleting.value;
  const closeDelete = (): void => {
    if (deleting.value === asked) deleting.value = undefined;
  };
  const tellIfClosed = (problem: Problem): void => {
    const outcome = problem.kind === "away" ? "is not confirmed" : "was refused";
    if (deleting.value !== asked) tell(`Deleting “${asked?.session}” ${outcome}`, problem);
  };
  return (
    <>
      {asked && (
        <DeleteDialog
          key={asked.id}
          session={asked.session}
          exporting={exporting.value.includes(asked.session)}
          onFailure={tellIfClosed}
          onClose={closeDelete}
        />
      )}
      {failure && (
        <Dialog key={failure.id} title={failure.title} onClose={acknowledge}>
          <p>{failure.text}</p>
        </Dialog>
      )}
    </>
  );
}
