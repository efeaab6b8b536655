import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { absenceFrom } from "../digest/absence.js";
import type { Board } from "../state/board.js";
import { personName } from "../state/person.js";
import { route } from "../state/route.js";
import { Icon, IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { Sessions } from "./sessions.js";
import { Settings } from "./settings.js";
import { Shortcuts, useShortcuts } from "./shortcuts.js";
import { isShutOut, waitingAt } from "./shut-out.js";

export function Header({ board }: { board: Board }): VNode {
  const [dialog, setDialog] = useState<"settings" | "shortcuts">();
  const close = (): void => setDialog(undefined);
  useShortcuts(() => setDialog("shortcuts"));
  const { view } = route.value;
  const waiting = waitingAt(board);
  const { unread, sinceMs } = absenceFrom(board).value;
  const marked = unread && board.starts.value > 0 && !isShutOut(board);
  return (
    <header class="top">
      <h1 class="brand">
        <img src="icon.svg" alt="" width="22" height="22" />
        <span>Postroom</span>
      </h1>
      <nav aria-label="Screens">
        <Link to={{}} current={view === ""}>
          Board {waiting > 0 && <span class="count urgent">{waiting}</span>}
        </Link>
        <Link to={{ view: "agents" }} current={view === "agents"} class="narrow-only">
          Agents
        </Link>
        <Link to={{ view: "tasks" }} current={view === "tasks"}>
          Tasks
        </Link>
        <Link to={{ view: "digest", since: marked ? String(sinceMs) : "" }} current={view === "digest"}>
          Digest {marked && <span class="dot done" role="img" aria-label="of your time away, unread" />}
        </Link>
        <Link to={{ view: "rooms" }} current={view === "rooms"}>
          Rooms
        </Link>
      </nav>
      {view !== "rooms" && <Sessions board={board} />}
      <div class="top-end">
        {view !== "rooms" && <Connection board={board} />}
        <button
          type="button"
          class="quiet-button you"
          title="Your name and theme"
          onClick={() => setDialog("settings")}
        >
          <Icon name="person" />
          <Name>{personName.value}</Name>
        </button>
        <span class="wide-only">
          <IconButton icon="help" label="Keyboard shortcuts" onClick={() => setDialog("shortcuts")} />
        </span>
      </div>
      {dialog === "settings" && <Settings onClose={close} />}
      {dialog === "shortcuts" && <Shortcuts onClose={close} />}
    </header>
  );
}

function Connection({ board }: { board: Board }): VNode {
  const [tone, text] = connectionOf(board);
  return (
    <span class="connection" role="status">
      <span class={`dot ${tone}`} />
      <span>{text}</span>
    </span>
  );
}

function connectionOf({ problem, starts, fleet, older }: Board): [tone: string, text: string] {
  if (problem.value?.cause === "offline") return ["lost", "Offline"];
  if (problem.value)
    return problem.value.kind === "away" ? ["lost", "Disconnected"] : ["idle", "Not connected"];
  if (starts.value === 0) return ["idle", "Connecting"];
  const stored = fleet.value?.stats.durable && older.value !== "unreadable";
  return stored ? ["working", "Live"] : ["blocked", "Live-only"];
}
