import type { State } from "./state.js";

/** How a run was lost: its tools went, or its process did, at rest or in the middle of its work. */
export const LOSSES = ["disconnected", "died", "crashed"] as const;

/** Where a program runs. */
export interface Place {
  readonly program: string;
  readonly host: string;
  readonly process: string;
  readonly project: string;
}

/** The program that is in a pane, or was last. Its ids are digests, so that its entry stays small. */
export interface Run extends Place {
  /** Of the pane id and persona that it asked for, or empty if it asked for neither. */
  readonly asked: string;
  /** Of its host and folder. */
  readonly seat: string;
  /** The present one first. */
  readonly conversations: readonly string[];
  /** A hook reports for it, and not only its tools. */
  readonly hooked: boolean;
  /** It has promised a pulse, and is dead without one. */
  readonly pulsed: boolean;
  /** Its conversation is over, and its process is about to begin another. */
  readonly yielded: boolean;
  /** Its turn is over, so a post may wake it. */
  readonly resting: boolean;
  /** What its terminal is asking, oldest first. `subagent` is empty for the agent's own prompt. */
  readonly prompts: readonly { readonly subagent: string; readonly note: string; readonly since: number }[];
  readonly subagents: readonly string[];
  /** Until then, its unread posts are with one caller and are given to no other. */
  readonly heldUntilMs: number;
  readonly lost?: (typeof LOSSES)[number] | undefined;
  /** While it is lost, how it stood before, in case its process was only out of reach. */
  readonly was?: Standing | undefined;
  /** The latest waiter, and when it was last told to wake the agent. */
  readonly waiter: number;
  readonly wokenMs: number;
  /** A wake-up was granted and no turn has been reported since. */
  readonly nudged: boolean;
  /** The posts up to this ordinal have been counted in `wakes`. */
  readonly wokenThrough: number;
  /** The wake-ups since a person's last word, by the digest of the pane that caused them. */
  readonly wakes: Readonly<Record<string, number>>;
  /** The last wake-up was refused, because its senders had used up theirs. */
  readonly wakeRefused: boolean;
}

interface Standing extends Pick<Run, "prompts" | "subagents"> {
  readonly state: State;
  /** The question that it was blocked on, or 0. */
  readonly question: number;
}

/** Past these, the oldest are forgotten. */
export const RUN_LIMITS = { conversations: 16, prompts: 16, subagents: 64, senders: 64 };
