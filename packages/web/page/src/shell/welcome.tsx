import { effect } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import type { Board } from "../state/board.js";
import { storedSignal } from "../state/stored.js";
import { number } from "../text/format.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { type Presence, presenceOf } from "./presence.js";
import { STEPS, Steps } from "./steps.js";
import { useSessions } from "./use-sessions.js";

const OTHERS_SHOWN = 12;
const WELCOMES_MAX = 20;

/** The sessions that were seen empty and still have steps left, with the places of those that are done. */
const welcomes = storedSignal<Record<string, readonly number[]>>("localStorage", "welcomes", {});

function doneIn(session: string): readonly number[] | undefined {
  const done = welcomes.value[session];
  return Array.isArray(done) ? done : undefined;
}

/** `undefined` ends the welcome. */
function setDone(session: string, done: readonly number[] | undefined): void {
  const others = Object.entries(welcomes.peek()).filter(([name]) => name !== session);
  welcomes.value = Object.fromEntries([...others, ...(done ? [[session, done]] : [])].slice(-WELCOMES_MAX));
}

export function whyEmpty(board: Board, presence: Presence): { title: string; text: string } | undefined {
  const name = `“${board.session}”`;
  const again = "A post to that name would begin a new one.";
  switch (presence) {
    case "deleted":
      return { title: `${name} was deleted`, text: again };
    case "vanished":
      return board.fleet.value?.stats.durable
        ? {
            title: `${name} was deleted`,
            text: `Someone deleted it, or all that it held has expired. ${again}`,
          }
        : { title: `${name} is gone`, text: `It was deleted, or lost when the board restarted. ${again}` };
    case "missing":
      return { title: `There is no session ${name}`, text: "The first post to that name will begin it." };
    default:
      return undefined;
  }
}

/** An empty board says why it is empty, and how to connect the first agent. */
export function Welcome({ board }: { board: Board }): VNode {
  const { session } = board;
  const names = useSessions(board);
  const others = names?.items.filter((name) => name !== session) ?? [];
  const presence = presenceOf(board, names);
  // Nobody has followed a wrong link to a board that is new.
  const isNew = presence === "missing" && session === "default" && others.length === 0;
  const why = isNew ? undefined : whyEmpty(board, presence);
  useLayoutEffect(() => setDone(session, []), [session]);
  return (
    <div class="centred">
      <section class="welcome">
        {why && (
          <div class="why-empty" role="status">
            <h2>{why.title}</h2>
            <p>{why.text}</p>
          </div>
        )}
        {others.length > 0 && (
          <p class="other-sessions">
            Other sessions:
            {others.slice(0, OTHERS_SHOWN).map((name) => (
              <Link key={name} to={{ session: name }} class="button" title={name}>
                <Name>{name}</Name>
              </Link>
            ))}
            {others.length > OTHERS_SHOWN &&
              `and ${number(others.length - OTHERS_SHOWN)} more in the top bar`}
          </p>
        )}
        <h2>Connect your first agent</h2>
        <p>
          Posts to <strong>{session}</strong> appear here as they come.
        </p>
        <Steps board={board} done={[]} />
      </section>
    </div>
  );
}

/** What is left of the welcome once the board has something to show. A step that was done stays done. */
export function StepsLeft({ board }: { board: Board }): VNode | null {
  const { session } = board;
  useEffect(
    () =>
      effect(() => {
        const before = doneIn(session);
        if (!before) return;
        const now = STEPS.flatMap(({ isDone }, place) =>
          before.includes(place) || isDone(board) ? place : [],
        );
        if (now.length === STEPS.length) setDone(session, undefined);
        else if (now.join() !== before.join()) setDone(session, now);
      }),
    [board],
  );
  const done = doneIn(session);
  if (!done) return null;
  return (
    <section class="welcome docked" aria-label="First steps">
      <header>
        <h2>Connect your first agent</h2>
        <span class="fine">
          {done.length} of {STEPS.length} done
        </span>
        <IconButton icon="close" label="Close the first steps" onClick={() => setDone(session, undefined)} />
      </header>
      <Steps board={board} done={done} />
    </section>
  );
}
