import type { Digest, PartName } from "@postroom/web/protocol/digest";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, NEVER_MS } from "../state/api.js";
import type { Board } from "../state/board.js";
import { usePolled } from "../state/use-polled.js";
import { stateWords } from "../tasks/words.js";
import { counted, number, sentence } from "../text/format.js";
import { Link } from "../ui/link.js";
import { Alert } from "../ui/notice.js";
import { Time } from "../ui/time.js";
import { projectsIn } from "./headlines.js";
import { NewsView } from "./news.js";

/** A part shows this many items, and each click that many times more. */
const [ITEMS, GROWTH] = [8, 5];
const NEEDS = "Needs you";
const OPEN_STATES = ["active", "review", "ready", "waiting", "failed"] as const;

const COLUMNS: readonly { title: string; none: string; parts: readonly (readonly [PartName, string])[] }[] = [
  {
    title: NEEDS,
    none: "Nothing waits for you.",
    parts: [
      ["stuck", "Crashed or stuck"],
      ["waiting", "Questions and tasks"],
    ],
  },
  {
    title: "Meanwhile",
    none: "Nothing else to tell.",
    parts: [
      ["died", "Crashed earlier"],
      ["blocked", "Time spent blocked or at a prompt"],
      ["forHuman", "Posts for you"],
      ["tasksMoved", "Tasks that moved"],
      ["questions", "Other questions, and their answers"],
      ["claims", "Claims held now"],
    ],
  },
  {
    title: "Done",
    none: "Nothing was reported done.",
    parts: [
      ["tasksDone", "Tasks"],
      ["done", "Reports and milestones"],
    ],
  },
];

export function Period({ board, sinceMs }: { board: Board; sinceMs: number }): VNode {
  const { session } = board;
  const [reach, setReach] = useState<Partial<Record<PartName, number>>>({});
  const limit = Math.max(ITEMS * GROWTH, ...Object.values(reach));
  const { value, problem, refresh } = usePolled(
    session,
    (signal) => call("digest", { session, sinceMs, limit }, signal),
    NEVER_MS,
  );
  const showMore = (name: PartName): void => {
    const next = (reach[name] ?? ITEMS) * GROWTH;
    setReach({ ...reach, [name]: next });
    if (next > limit || problem) refresh();
  };
  return (
    <>
      <div class="digest-lead" aria-busy={!value && !problem}>
        <p>
          {value ? <Totals digest={value} /> : !problem && "Reading the record…"}{" "}
          {(value || problem) && (
            <button type="button" class="text-button" onClick={refresh}>
              {problem ? "Try again" : "Refresh"}
            </button>
          )}
        </p>
        {problem && <Alert>{sentence(problem.message)}</Alert>}
        {value?.missing.map(({ words, beforeMs }) => (
          <p key={words} class="lack">
            {words}
            {beforeMs !== undefined && [" ", <Time key="time" ms={beforeMs} />]}.
          </p>
        ))}
      </div>
      {value && (
        <div class="digest-columns">
          {COLUMNS.map(({ title, none, parts }) => (
            <section key={title} aria-label={title}>
              {title === NEEDS ? <NeedsHead board={board} digest={value} /> : <h3>{title}</h3>}
              {parts.map(([name, heading]) => (
                <PartView
                  key={name}
                  digest={value}
                  name={name}
                  heading={heading}
                  reach={reach[name] ?? ITEMS}
                  onMore={showMore}
                />
              ))}
              {parts.every(([name]) => value.parts[name].total === 0) && <p class="fine">{none}</p>}
            </section>
          ))}
        </div>
      )}
    </>
  );
}

function NeedsHead({ board, digest: { parts } }: { board: Board; digest: Digest }): VNode {
  const dismissed = board.needs.value.length - board.waitingCount.value;
  return (
    <>
      <h3>
        {NEEDS} <span class="count">{number(parts.stuck.total + parts.waiting.total)}</span>
      </h3>
      {dismissed > 0 && (
        <p class="fine">The top bar leaves out the {number(dismissed)} that you dismissed.</p>
      )}
    </>
  );
}

function Totals({ digest: { sinceMs, nowMs, posts, taskCounts } }: { digest: Digest }): VNode {
  const tally = OPEN_STATES.flatMap((state) =>
    taskCounts?.[state] ? `${number(taskCounts[state])} ${stateWords(state)}` : [],
  );
  return (
    <>
      {counted(posts, "post")} from <Time ms={sinceMs} /> to <Time ms={nowMs} />.
      {tally.length > 0 && (
        <>
          {" "}
          <Link to={{ view: "tasks" }}>Open tasks</Link>: {tally.join(", ")}.
        </>
      )}
    </>
  );
}

interface PartProps {
  digest: Digest;
  name: PartName;
  heading: string;
  reach: number;
  onMore(name: PartName): void;
}

function PartView({ digest, name, heading, reach, onMore }: PartProps): VNode | null {
  const { total, items } = digest.parts[name];
  const shown = items.slice(0, reach);
  const rest = total - shown.length;
  if (total === 0) return null;
  const projectOf = projectsIn(digest);
  return (
    <div class="digest-part">
      <h4 class="group">
        {heading} <span>{number(total)}</span>
      </h4>
      <ul>
        {shown.map((news, index) => (
          <li key={index}>
            <NewsView news={news} project={projectOf(news)} />
          </li>
        ))}
      </ul>
      {rest > 0 &&
        (shown.length < digest.itemsMax ? (
          <button type="button" class="text-button" onClick={() => onMore(name)}>
            Show more ({number(rest)} left)
          </button>
        ) : (
          <p class="fine">
            {number(rest)} more, which <code>postroom board digest --limit {total}</code> lists.
          </p>
        ))}
    </div>
  );
}
