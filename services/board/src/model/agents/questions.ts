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
  readonly #byThread = new Map<string, Set<Question>>();
  /** When each of the latest was answered, by ordinal. */
  readonly #answeredMs = new Map<number, number>();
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
      this.#remove(this.#unanswered.get(ordinal));
      this.#answeredMs.set(ordinal, post.arrivedMs);
      if (this.#answeredMs.size > this.#max)
        this.#answeredMs.delete(this.#answeredMs.keys().next().value ?? 0);
    }
    const question = questionIn(post);
    if (question) this.#add(question);
  }

  summary(): QuestionsSummary {
    return {
      unanswered: [...this.#unanswered.values()],
      answeredMs: this.#answeredMs,
      forgotten: this.forgotten,
    };
  }

  /** Stands in for noting the posts that came before the summary. */
  resume({ unanswered, answeredMs, forgotten }: QuestionsSummary): void {
    this.forgotten = forgotten;
    for (const [ordinal, atMs] of answeredMs) this.#answeredMs.set(ordinal, atMs);
    for (const question of unanswered) this.#add(question);
  }

  #repliedTo({ replyTo = 0, threadId }: PostFields, planned: readonly Question[]): Question[] {
    const named = this.#unanswered.get(replyTo) ?? planned.find(({ ordinal }) => ordinal === replyTo);
    if (named) return this.#isOver(named) ? [] : [named];
    if (this.#answeredMs.has(replyTo) || threadId === "") return [];
    if (planned.length === 0 && !this.#byThread.has(threadId)) return [];
    const stored = [...(this.#byThread.get(threadId) ?? [])].filter((question) => !this.#isOver(question));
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
    if (question.threadId === "") return;
    this.#byThread.set(question.threadId, (this.#byThread.get(question.threadId) ?? new Set()).add(question));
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
    const inThread = this.#byThread.get(question.threadId);
    if (inThread?.delete(question) && inThread.size === 0) this.#byThread.delete(question.threadId);
  }
}
