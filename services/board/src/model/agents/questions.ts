import { Groups } from "../groups.js";
import type { Post, PostFields } from "../post.js";
import { type Address, isAddressee } from "./addressing.js";
import { hasLeftForGood } from "./agent.js";
import type { Agents } from "./agents.js";

/** A post that asks for an answer. */
export interface Question
  extends Address,
    Pick<Post, "ordinal" | "paneId" | "threadId" | "arrivedMs" | "person"> {
  /** Its kind is "blocked", so it lasts only as long as its asker is. A subagent's block is not its pane's. */
  readonly isBlock: boolean;
}

export interface QuestionsSummary {
  readonly unanswered: readonly Question[];
  readonly answeredMs: ReadonlyMap<number, number>;
  readonly lastAnsweredMs: ReadonlyMap<string, number>;
  readonly forgotten: number;
}

/** At questions_max this share of them is forgotten at once, so that each new one costs little. */
const FORGOTTEN_SHARE = 1 / 8;

export function questionIn(post: Post): Question | undefined {
  const kind = post.kind.toLowerCase();
  if (kind !== "question" && (kind !== "blocked" || post.person)) return undefined;
  const { ordinal, paneId, threadId, arrivedMs, person, toPaneId, toPersona, toPaneIds } = post;
  return {
    ordinal,
    paneId,
    threadId,
    arrivedMs,
    person,
    toPaneId,
    toPersona,
    toPaneIds,
    isBlock: kind === "blocked" && !post.subagent,
  };
}

/**
 * The questions that no reply has closed. They are derived from the posts. Whether one is open also depends on
 * its asker, and on its post still being in the record.
 */
export class Questions {
  readonly #max: number;
  readonly #agents: Agents;
  readonly #floor: () => number;
  readonly #unanswered = new Map<number, Question>();
  readonly #byThread = new Groups<Question>();
  readonly #byPane = new Groups<Question>();
  /** When each of the latest was answered, by ordinal. */
  readonly #answeredMs = new Map<number, number>();
  /** The same for each asker's latest, by pane id. */
  readonly #lastAnsweredMs = new Map<string, number>();
  /** How many open ones have given way to newer ones. */
  forgotten = 0;

  /** `floor` gives the first ordinal that the record may still have. */
  constructor(max: number, agents: Agents, floor: () => number) {
    this.#max = max;
    this.#agents = agents;
    this.#floor = floor;
  }

  /** Oldest first. */
  open(): Question[] {
    return [...this.#unanswered.values()].filter((question) => this.#isOpen(question));
  }

  isOpen(ordinal: number): boolean {
    const question = this.#unanswered.get(ordinal);
    return question !== undefined && this.#isOpen(question);
  }

  /** Undefined unless a reply closed it, and that was not long ago. */
  answeredMs(ordinal: number): number | undefined {
    return this.#answeredMs.get(ordinal);
  }

  isAsking(paneId: string): boolean {
    for (const question of this.#byPane.get(paneId)) if (this.#isOpen(question)) return true;
    return false;
  }

  /** When a question of the pane was last answered, or 0. */
  lastAnsweredMs(paneId: string): number {
    return this.#lastAnsweredMs.get(paneId) ?? 0;
  }

  /** Those that a post would close. `planned` are questions that are about to be added. */
  answeredBy(post: PostFields, planned: readonly Question[] = []): Question[] {
    const { paneId, persona } = post;
    const names = [persona, this.#agents.get(paneId)?.persona ?? persona];
    const isAnswered = (question: Question): boolean =>
      post.answers ||
      (question.paneId !== paneId && names.some((name) => isAddressee(question, { paneId, persona: name })));
    return this.#repliedTo(post, planned).filter(isAnswered);
  }

  /** Posts must come in order of ordinal, each after the agents have noted it. */
  notePost(post: Post): void {
    // A post from before format 3 does not say what it closed. Then, any reply from another pane did.
    const answered =
      post.answered ??
      this.#repliedTo(post, []).flatMap(({ paneId, ordinal }) => (paneId === post.paneId ? [] : ordinal));
    for (const ordinal of answered) {
      const closed = this.#unanswered.get(ordinal);
      this.#remove(closed);
      this.#keepLatest(this.#answeredMs, ordinal, post.arrivedMs);
      if (closed) this.#keepLatest(this.#lastAnsweredMs, closed.paneId, post.arrivedMs);
    }
    const question = questionIn(post);
    if (question) this.#add(question);
  }

  summary(): QuestionsSummary {
    return {
      unanswered: [...this.#unanswered.values()],
      answeredMs: this.#answeredMs,
      lastAnsweredMs: this.#lastAnsweredMs,
      forgotten: this.forgotten,
    };
  }

  /** Stands in for noting the posts that came before the summary. */
  resume({ unanswered, answeredMs, lastAnsweredMs, forgotten }: QuestionsSummary): void {
    this.forgotten = forgotten;
    for (const [ordinal, atMs] of answeredMs) this.#answeredMs.set(ordinal, atMs);
    for (const [paneId, atMs] of lastAnsweredMs) this.#lastAnsweredMs.set(paneId, atMs);
    for (const question of unanswered) this.#add(question);
  }

  #repliedTo({ replyTo = 0, threadId }: PostFields, planned: readonly Question[]): Question[] {
    const named = this.#unanswered.get(replyTo) ?? planned.find(({ ordinal }) => ordinal === replyTo);
    if (named) return this.#isOver(named) ? [] : [named];
    if (this.#answeredMs.has(replyTo) || threadId === "") return [];
    if (planned.length === 0 && this.#byThread.get(threadId).size === 0) return [];
    const stored = [...this.#byThread.get(threadId)].filter((question) => !this.#isOver(question));
    return [...stored, ...planned.filter((question) => question.threadId === threadId)];
  }

  #isOpen(question: Question): boolean {
    return !this.#isOver(question) && this.#agents.get(question.paneId)?.state !== "left";
  }

  /** Closed for good, unlike the question of an agent that died and may come back. */
  #isOver({ ordinal, paneId, isBlock, arrivedMs }: Question): boolean {
    const asker = this.#agents.get(paneId);
    if (ordinal < this.#floor()) return true;
    if (!asker) return arrivedMs <= Math.max(this.#agents.displacedSeenMs, this.#agents.expiredMs);
    if (hasLeftForGood(asker) || ordinal <= asker.askedAfter) return true;
    return isBlock && ((asker.run?.was ?? asker).state !== "blocked" || ordinal <= asker.blockedAfter);
  }

  #add(question: Question): void {
    if (this.#unanswered.size >= this.#max) this.#makeRoom();
    this.#unanswered.set(question.ordinal, question);
    this.#byPane.add(question.paneId, question);
    if (question.threadId !== "") this.#byThread.add(question.threadId, question);
  }

  #keepLatest<Key>(times: Map<Key, number>, key: Key, atMs: number): void {
    times.delete(key);
    times.set(key, atMs);
    if (times.size > this.#max) times.delete(times.keys().next().value as Key);
  }

  #makeRoom(): void {
    for (const question of this.#unanswered.values()) if (this.#isOver(question)) this.#remove(question);
    if (this.#unanswered.size < this.#max) return;
    for (const question of [...this.#unanswered.values()].slice(0, Math.ceil(this.#max * FORGOTTEN_SHARE))) {
      this.#remove(question);
      this.forgotten++;
    }
  }

  #remove(question: Question | undefined): void {
    if (!question) return;
    this.#unanswered.delete(question.ordinal);
    this.#byPane.delete(question.paneId, question);
    this.#byThread.delete(question.threadId, question);
  }
}
