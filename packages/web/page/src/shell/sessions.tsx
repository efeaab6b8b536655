import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, exportSession, problemOf } from "../state/api.js";
import type { Board } from "../state/board.js";
import { go } from "../state/route.js";
import { usePolled } from "../state/use-polled.js";
import { counted, sentence } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Dialog } from "../ui/dialog.js";
import { IconButton } from "../ui/icon.js";

const SESSIONS_POLL_MS = 5000;
/** The browser reads a download from its link after the click has returned. */
const DOWNLOAD_MS = 60_000;

/** The names of the sessions. Nothing is asked of a board that cannot be followed. */
export function useSessions(board: Board): readonly string[] {
  const kind = board.problem.value?.kind;
  const reachable = kind ? kind === "forbidden" || kind === "refused" : board.starts.value > 0;
  const { value } = usePolled(
    `${reachable} ${board.starts.value}`,
    async (signal) => (reachable ? (await call("sessions", {}, signal)).items : []),
    SESSIONS_POLL_MS,
  );
  return value ?? [];
}

export function Sessions({ board }: { board: Board }): VNode {
  const { session } = board;
  const names = useSessions(board);
  const nothingHere = board.isEmpty.value && !names.includes(session);
  useEffect(() => {
    // A link that names no session should lead to one that has something in it.
    if (nothingHere && names[0] && location.search === "") go({ session: names[0] }, "replace");
  }, [nothingHere, names[0]]);
  const [deleting, setDeleting] = useState(false);
  const [exportProblem, setExportProblem] = useState("");
  const download = (): void =>
    void save(session).catch((error) => setExportProblem(problemOf(error).message));
  return (
    <div class="sessions">
      <select
        aria-label="Session"
        value={session}
        onChange={(event) => go({ session: event.currentTarget.value })}
      >
        {(names.includes(session) ? names : [session, ...names]).map((name) => (
          <option key={name} value={name}>
            {visibleName(name)}
          </option>
        ))}
      </select>
      {names.includes(session) && (
        <>
          <IconButton icon="download" label="Export session" onClick={download} />
          <IconButton icon="trash" label="Delete session" onClick={() => setDeleting(true)} />
        </>
      )}
      {deleting && <DeleteDialog board={board} onClose={() => setDeleting(false)} />}
      {exportProblem && (
        <Dialog title="The session was not exported" onClose={() => setExportProblem("")}>
          <p>{sentence(exportProblem)}</p>
        </Dialog>
      )}
    </div>
  );
}

async function save(session: string): Promise<void> {
  const href = URL.createObjectURL(await exportSession(session));
  Object.assign(document.createElement("a"), { href, download: `${session}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}

function DeleteDialog({ board, onClose }: { board: Board; onClose(): void }): VNode {
  const [problem, setProblem] = useState("");
  const { session } = board;
  const stored = board.fleet.value?.stats.storedPosts;
  const remove = async (): Promise<void> => {
    try {
      await call("deleteSession", { session });
      board.open();
      onClose();
      go({});
    } catch (error) {
      setProblem(problemOf(error).message);
    }
  };
  return (
    <Dialog title={`Delete “${session}”?`} onClose={onClose}>
      <p>
        This session's {stored ? counted(stored, "post") : "posts"}, agents, claims and tasks go for everyone.
        That cannot be undone, so export it first if you may want it back.
      </p>
      {problem && (
        <p class="problem" role="alert">
          Not deleted. {sentence(problem)}
        </p>
      )}
      <div class="actions">
        <button type="button" class="button" onClick={onClose}>
          Cancel
        </button>
        <button type="button" class="button danger" onClick={remove}>
          Delete
        </button>
      </div>
    </Dialog>
  );
}
