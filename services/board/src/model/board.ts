import type { BoardConf } from "../conf.js";
import type { Agent } from "./agents/agent.js";
import { Agents } from "./agents/agents.js";
import type { BoardEvent } from "./agents/events.js";
import { Questions, type QuestionsSummary } from "./agents/questions.js";
import { type IntakeMark, laterOf } from "./intake-mark.js";
import type { Post } from "./post.js";
import { Posts } from "./posts/posts.js";
import { type Pane, Roster } from "./roster.js";
import { type Claim, Claims } from "./work/claims.js";
import type { TaskSet, TaskStatus } from "./work/task.js";
import { Tasks } from "./work/tasks.js";

/** How far a session has come. Every change carries it, so a restart can resume from any that is still stored. */
export interface Progress {
  /** The newest ordinal. */
  readonly head: number;
  /** The newest NATS message that was taken in. */
  readonly intake: IntakeMark | undefined;
}

export type Effect =
  | { readonly type: "post"; readonly post: Post }
  | { readonly type: "pane"; readonly pane: Pane }
  | { readonly type: "removal"; readonly paneId: string }
  /** The whole agent, as it stands at the change's head. */
  | { readonly type: "agent"; readonly agent: Agent }
  /** An agent that had left gives way to a new one. */
  | { readonly type: "forgetting"; readonly paneId: string }
  | { readonly type: "event"; readonly event: BoardEvent }
  | { readonly type: "claim"; readonly claim: Claim }
  | { readonly type: "release"; readonly key: string }
  | { readonly type: "task-set"; readonly set: TaskSet }
  | { readonly type: "task"; readonly status: TaskStatus }
  /** The key is that of a set, or of a status. */
  | { readonly type: "task-removal"; readonly key: string }
  /** Holds the ordinal of a post that was too large to store. */
  | { readonly type: "omission" };

/** One step in a session's history. Replicas that apply the same changes hold the same board. */
export interface Change extends Progress {
  readonly effect: Effect;
  /** A copy of the event that follows it and tells of it, in case the write ends between the two. */
  readonly nextEvent?: BoardEvent | undefined;
}

/**
 * What the posts up to `head` have made of a board, beside its index. It is stored as it is, so a change to
 * its shape, or to that of an agent or a question, needs a new VERSION in record/index-entries.ts.
 */
export interface Summary extends Progress {
  readonly agents: readonly Agent[];
  readonly panes: readonly Pane[];
  readonly questions: QuestionsSummary;
}

/** All that is known of one session. */
export class Board implements Progress {
  posts: Posts;
  readonly roster = new Roster();
  readonly agents: Agents;
  readonly claims = new Claims();
  readonly tasks = new Tasks();
  readonly questions: Questions;
  /** The number of the newest event. A replica that loads a record whose events have all expired starts again at 1. */
  eventCount = 0;
  #latestCopy: BoardEvent | undefined;
  /** Rises with everything that may have changed an agent, a claim or a task. */
  agentsEdition = 0;
  head = 0;
  intake: IntakeMark | undefined;

  constructor(limits: BoardConf) {
    this.agents = new Agents(limits.agents_max);
    this.posts = new Posts(limits);
    this.questions = new Questions(limits.questions_max, this.agents, () => this.posts.index.floor);
  }

  /** The event that a write cut short has left out. The next write starts with it. */
  get missingEvent(): BoardEvent | undefined {
    return this.#latestCopy?.number === this.eventCount + 1 ? this.#latestCopy : undefined;
  }

  /** `omitted` marks a post of which the record gets only the ordinal. */
  apply(change: Change, omitted = false): void {
    this.#advance(change);
    this.#latestCopy = change.nextEvent ?? this.#latestCopy;
    if (change.effect.type === "post") this.posts.add(change.effect.post, omitted);
  }

  /** As `apply`, for a change that is read back from the record. Its post stays out of the view. */
  restore(change: Change): void {
    const [copy, latest] = [change.nextEvent, this.#latestCopy];
    if (copy && (!latest || (copy.atMs - latest.atMs || copy.number - latest.number) > 0))
      this.#latestCopy = copy;
    this.#advance(change);
    if (change.effect.type === "post") this.posts.addToIndex(change.effect.post);
  }

  /** Notes a call by a pane, of which nothing is stored. */
  see(paneId: string, atMs: number): void {
    this.agents.see(paneId, atMs);
    this.claims.see(paneId, atMs);
  }

  summary(): Summary {
    const { head, intake } = this;
    const agents = [...this.agents.saved(), ...this.agents.derived()];
    return { head, intake, agents, panes: this.roster.list(), questions: this.questions.summary() };
  }

  /** Stands in for restoring the posts up to the summary's head. The entries that are not posts come first. */
  resume({ head, intake, agents, panes, questions }: Summary): void {
    this.head = Math.max(this.head, head);
    if (intake) this.intake = laterOf(this.intake, intake);
    for (const agent of agents) this.agents.resume(agent, head);
    for (const { paneId, lastSeenMs } of panes) this.roster.see(paneId, lastSeenMs);
    this.questions.resume(questions);
  }

  #advance({ effect, head, intake }: Change): void {
    this.head = Math.max(this.head, head);
    if (intake) this.intake = laterOf(this.intake, intake);
    this.agentsEdition++;
    if (effect.type === "post") {
      this.roster.see(effect.post.paneId, effect.post.arrivedMs);
      this.agents.notePost(effect.post);
      this.questions.notePost(effect.post);
    } else if (effect.type === "pane") {
      this.roster.register(effect.pane);
      this.agents.notePane(effect.pane.paneId, effect.pane.persona, effect.pane.lastSeenMs);
    } else if (effect.type === "removal") this.roster.remove(effect.paneId);
    else if (effect.type === "agent") this.agents.save(effect.agent, head);
    else if (effect.type === "forgetting") this.agents.forget(effect.paneId);
    else if (effect.type === "event") this.eventCount = effect.event.number;
    else if (effect.type === "claim") this.claims.set(effect.claim);
    else if (effect.type === "release") this.claims.delete(effect.key);
    else if (effect.type === "task-set") this.tasks.add(effect.set);
    else if (effect.type === "task") this.tasks.setStatus(effect.status);
    else if (effect.type === "task-removal") this.tasks.remove(effect.key);
  }
}
