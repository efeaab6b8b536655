import type { Problem } from "@postroom/web/protocol/common";
import type { Look, Mark } from "@postroom/web/protocol/sessions";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { call, problemOf } from "../state/api.js";
import { go, route } from "../state/route.js";
import { usePolled } from "../state/use-polled.js";
import { counted, sentence } from "../text/format.js";
import { Dialog } from "../ui/dialog.js";
import { Alert } from "../ui/notice.js";
import { noteFate } from "./presence.js";

const LOOK_MS = 1000;

type End = Exclude<Look["found"], "same"> | "deleted";

const ENDS: Readonly<Record<End, readonly [title: string, text: string]>> = {
  deleted: ["was deleted", "Its posts, agents, claims and tasks are gone."],
  none: ["is gone", "The board no longer has this session, so there is nothing left to delete."],
  other: [
    "is not as it was",
    "The session that has this name now seems to be a new one, so it is left alone. Look at it before you delete it.",
  ],
};

interface Props {
  session: string;
  exporting: boolean;
  /** Hears of an attempt that failed, which may be after the dialog was closed. */
  onFailure(problem: Problem): void;
  onClose(): void;
}

/** Deletes only the session that it first found under this name, and only after a look since the last attempt. */
export function DeleteDialog({ session, exporting, onFailure, onClose }: Props): VNode {
  const mark = useRef<Mark>(undefined);
  const sending = useRef(false);
  const [busy, setBusy] = useState(false);
  const [end, setEnd] = useState<End>();
  const [failure, setFailure] = useState<{ problem: Problem; count: number }>();
  const { value: look, problem } = usePolled(
    `${failure?.count} ${busy} ${end}`,
    async (signal) => {
      if (busy || end) return undefined;
      const look = await call("lookAtSession", { session, mark: mark.current }, signal);
      mark.current ??= look.mark;
      if (look.found !== "same" && !sending.current) setEnd(look.found);
      return look;
    },
    LOOK_MS,
  );
  const ready = look?.found === "same" && !problem && !exporting;

  const remove = async ({ detail: clicks }: MouseEvent): Promise<void> => {
    if (!ready || !mark.current || sending.current || clicks > 1) return;
    sending.current = true;
    setBusy(true);
    try {
      const { found } = await call("deleteSession", { session, mark: mark.current });
      setEnd(found === "same" ? "deleted" : found);
      if (found !== "same") return;
      noteFate(session, "deleted");
      // The session's own screen says that it was deleted.
      if (route.peek().session === session && route.peek().view !== "rooms") {
        onClose();
        go({ session }, "replace");
      }
    } catch (error) {
      setFailure({ problem: problemOf(error), count: (failure?.count ?? 0) + 1 });
      onFailure(problemOf(error));
    }
    sending.current = false;
    setBusy(false);
  };

  if (end) {
    const [title, text] = ENDS[end];
    return (
      <Dialog title={`“${session}” ${title}`} onClose={onClose}>
        <p role="alert">{text}</p>
      </Dialog>
    );
  }
  return (
    <Dialog title={`Delete “${session}”?`} onClose={onClose}>
      <p>
        This session's {look?.storedPosts ? counted(look.storedPosts, "post") : "posts"}, agents, claims and
        tasks go for everyone. That cannot be undone, so export it first if you may want it back.
      </p>
      {exporting && <p role="status">Its export has to finish first.</p>}
      {failure && !busy && (
        <Alert>
          {failure.problem.kind === "away" ? "Not confirmed." : "Not deleted."}{" "}
          {sentence(failure.problem.message)} {look && !problem && "The session is still there."}
        </Alert>
      )}
      {problem && problem.message !== failure?.problem.message && (
        <Alert>The session cannot be looked at. {sentence(problem.message)}</Alert>
      )}
      <div class="actions">
        <button type="button" class="button" onClick={onClose}>
          {busy || failure ? "Hide" : "Cancel"}
        </button>
        <button type="button" class="button danger" aria-disabled={!ready} onClick={remove}>
          {busy ? "Deleting…" : "Delete"}
        </button>
      </div>
    </Dialog>
  );
}
