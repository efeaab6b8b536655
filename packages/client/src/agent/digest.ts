import pLimit from "p-limit";
import type { Claim, Need, Task, TaskCounts } from "../board/types.js";
import { Directory } from "./directory.js";
import { type Blocks, type Happening, History, happeningOf, type Part } from "./history.js";
import { allClaims, arrayOf, type OnBoard, PAGE_SIZE } from "./lists.js";
import { findPost } from "./threads.js";

const CALLS_AT_ONCE = 16;

/** A sentence with no full stop. It ends with `beforeMs` if it has one, which is for the reader's clock to tell. */
export interface Lack {
  readonly words: string;
  readonly beforeMs?: number;
}

/** A question that is neither open nor answered was closed by its asker's leaving. */
export interface Exchange {
  /** Undefined if it has expired. */
  readonly question: Happening | undefined;
  readonly answer: Happening | undefined;
  readonly open: boolean;
}

/** The pane is its holder, or else its last worker, if it has had one. */
export type TaskNews = Happening & Pick<Task, "id" | "title" | "project" | "state">;

export interface Digest {
  readonly session: string;
  readonly sinceMs: number;
  readonly nowMs: number;
  readonly counts: History["counts"];
  /** No other part repeats these. */
  readonly needs: readonly Need[];
  readonly died: Part<Happening & { readonly cameBack: boolean }>;
  readonly blocked: Part<Blocks>;
  readonly done: Part<Happening>;
  /** Those that have been taken or ended in its time, as they are now, oldest first. */
  readonly tasks: readonly TaskNews[];
  /** Of all tasks now. Undefined if there are none. */
  readonly taskCounts: TaskCounts | undefined;
  /** The projects that have tasks now. */
  readonly taskProjects: readonly string[];
  /** How many projects have tasks or claims now. */
  readonly projectCount: number;

  readonly questions: Part<Exchange>;
  readonly forHuman: Part<Happening>;
  /** Those that are held now, but not for a task. */
  readonly claims: Part<Claim>;
  /** What the record lacks. */
  readonly missing: readonly Lack[];
}

/** Each `Part` has up to `limit` items. */
export async function digestOf(place: OnBoard, sinceMs: number, limit: number): Promise<Digest> {
  const { board, session, call } = place;
  const tasks = await arrayOf(
    board.listTasks({ session, allProjects: true, brief: true, pageSize: PAGE_SIZE }, call),
  );
  const history = new History(limit, new Set(tasks.map(({ threadId }) => threadId)));
  const eventsLostBeforeMs = await readRecord(place, sinceMs, history);
  const [directory, needs, claims, missing] = await Promise.all([
    Directory.load(place),
    arrayOf(board.listNeeds({ session, pageSize: PAGE_SIZE }, call)),
    allClaims(place),
    missingSince(place, sinceMs, eventsLostBeforeMs),
  ]);
  const firstOf = <Item>(items: Item[]): Part<Item> => ({
    total: items.length,
    items: items.slice(0, limit),
  });
  const named = <Item extends Happening | Blocks>({ total, items }: Part<Item>): Part<Item> => ({
    total,
    items: items.map((item) => ({ ...item, persona: directory.nameOf(item) })),
  });
  const postAt = async (ordinal: number): Promise<Happening | undefined> => {
    const post = ordinal > 0 ? await findPost(place, ordinal) : undefined;
    return post && { ...happeningOf(post), persona: directory.nameOf(post) };
  };

  for (const { question } of needs) history.questions.delete(question?.ordinal ?? 0);
  const exchanges = await pLimit(CALLS_AT_ONCE).map(
    [...history.questions].slice(-limit),
    async ([asked, answer]) => ({
      question: await postAt(asked),
      answer: await postAt(answer),
      open: directory.isOpen(asked),
    }),
  );
  const needy = new Set(needs.map(({ task, paneId }) => (task ? keyOf(task) : paneId)));
  const dead = new Set(needs.flatMap(({ kind, paneId }) => (kind === "died" ? paneId : [])));
  const lastDeaths = new Map(history.deaths.map((death) => [death.paneId, death]));
  const deaths = history.deaths.filter(
    (death) => !dead.has(death.paneId) || lastDeaths.get(death.paneId) !== death,
  );
  const died = deaths.slice(-limit).map((death) => {
    const agent = directory.get(death.paneId);
    return { ...death, cameBack: agent !== undefined && agent.state !== "left" };
  });
  const blocks = history
    .blocks(directory.nowMs)
    .filter(({ paneId, ongoing }) => !(ongoing && needy.has(paneId)));
  const news = taskNews(tasks, sinceMs).filter((task) => !needy.has(keyOf(task)));
  return {
    session,
    sinceMs,
    nowMs: directory.nowMs,
    counts: history.counts,
    needs,
    died: { total: deaths.length, items: died },
    blocked: named(firstOf(blocks)),
    done: named(history.done),
    tasks: news.map((task) => ({ ...task, persona: directory.nameOf(task) })),
    taskCounts: tasks[0]?.counts,
    taskProjects: [...new Set(tasks.map(({ project }) => project))],
    projectCount: new Set([...tasks, ...claims].map(({ project }) => project)).size,
    questions: { total: history.questions.size, items: exchanges },
    forHuman: named(history.forHuman),
    claims: firstOf(claims.filter(({ taskId }) => !taskId).sort((a, b) => a.claimedMs - b.claimedMs)),
    missing,
  };
}

/** No pane id has a line break. */
function keyOf({ project, id }: Pick<Task, "project" | "id">): string {
  return `${project}\n${id}`;
}

function taskNews(tasks: readonly Task[], sinceMs: number): TaskNews[] {
  const isUntouched = ({ state, workerPaneId }: Task): boolean =>
    state === "waiting" || (state === "ready" && workerPaneId === "");
  const changed = tasks
    .filter((task) => task.stateSinceMs >= sinceMs && !isUntouched(task))
    .sort((a, b) => a.stateSinceMs - b.stateSinceMs);
  return changed.map(({ id, title, project, state, persona, stateSinceMs: atMs, note: text, ...task }) => {
    const paneId = task.paneId || task.workerPaneId;
    return { id, title, project, state, paneId, persona, atMs, text, ordinal: 0 };
  });
}

/** Merges the events with the posts. If earlier events have expired, it gives the time of the first that has not. */
async function readRecord(
  { board, session, call }: OnBoard,
  sinceMs: number,
  history: History,
): Promise<number | undefined> {
  const events = board.listEvents({ session, sinceMs, pageSize: PAGE_SIZE }, call);
  let event = (await events.next()).value ?? undefined;
  const lostBeforeMs = event?.incomplete ? event.atMs : undefined;
  const addEventsBefore = async (atMs: number): Promise<void> => {
    for (; event && event.atMs < atMs; event = (await events.next()).value ?? undefined)
      history.addEvent(event);
  };
  for await (const post of board.listPosts({ session, filter: { sinceMs }, pageSize: PAGE_SIZE }, call)) {
    await addEventsBefore(post.arrivedMs);
    history.addPost(post);
  }
  await addEventsBefore(Infinity);
  return lostBeforeMs;
}

async function missingSince(
  { board, session, call }: OnBoard,
  sinceMs: number,
  eventsLostBeforeMs = 0,
): Promise<Lack[]> {
  const [stats, { value: oldest }, { value: question }] = await Promise.all([
    board.getStats({ session }, call),
    board.listPosts({ session, limit: 1 }, call).next(),
    board.listQuestions({ session, pageSize: 1 }, call).next(),
  ]);
  const postsLostBeforeMs = oldest && oldest.ordinal > 1 && oldest.arrivedMs > sinceMs ? oldest.arrivedMs : 0;
  const forgotten = question ? (question.forgotten ?? 0) : 0;
  return [
    postsLostBeforeMs > 0 && {
      words:
        "Earlier posts under this session name have expired or been deleted. Those that are left begin at",
      beforeMs: postsLostBeforeMs,
    },
    eventsLostBeforeMs > 0 && {
      words: "Earlier changes of state have expired or been deleted. Those that are left begin at",
      beforeMs: eventsLostBeforeMs,
    },
    !stats.durable && { words: "The board is live-only, so deaths, prompts and older posts may be missing" },
    forgotten > 0 && some(forgotten, "open question", "gave way to the board's questions_max"),
    stats.undecodable > 0 && some(stats.undecodable, "NATS message", "dropped"),
    stats.intakeLost > 0 && some(stats.intakeLost, "NATS message", "lost unread, over all sessions"),
  ].filter((lack) => lack !== false);
}

function some(amount: number, noun: string, fate: string): Lack {
  return { words: `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"} ${fate}` };
}
