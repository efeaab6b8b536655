import type { Agents } from "../agents/agents.js";
import type { Board } from "../board.js";
import { type Claim, Claims, type Overlap, type Subject } from "./claims.js";
import { type Holders, leaseEndMs } from "./lease.js";
import { pathKey } from "./paths.js";
import { claimOf, isHeld, type Task, type TaskState, type TaskStatus } from "./task.js";
import type { Tasks } from "./tasks.js";

/** Why a task cannot be taken or changed. */
export interface Hindrance {
  readonly cause:
    | "unknown"
    | "waiting"
    | "held"
    | "files"
    | "not-held"
    | "done"
    | "failed"
    | "cancelled"
    | "changed";
  readonly waitsFor?: readonly string[];
  /** Who holds the task, or one of its files. */
  readonly overlap?: Overlap;
}

/** Who holds what on a board, and what can be had. A plan lays its decisions over it, and the board is not changed. */
export class WorkView {
  readonly #board: Board;
  readonly #holders: Holders;
  readonly #statuses = new Map<string, TaskStatus>();
  /** The keys of the claims and tasks that have been laid over, and those of them that are held. */
  readonly #covered = new Set<string>();
  readonly #laid = new Claims();
  readonly tasks: Tasks;

  constructor(board: Board, agents: Pick<Agents, "get"> = board.agents) {
    this.#board = board;
    this.#holders = { agents, questions: board.questions };
    this.tasks = board.tasks;
  }

  /** Undefined stands for one that is released. */
  layClaim(key: string, claim: Claim | undefined): void {
    this.#covered.add(key);
    if (claim) this.#laid.set(claim);
    else this.#laid.delete(key);
  }

  layStatus(task: Task, status: TaskStatus): void {
    this.#statuses.set(task.key, status);
    this.layClaim(task.key, isHeld(status.state) ? claimOf(task, status) : undefined);
  }

  claim(key: string): Claim | undefined {
    return this.#covered.has(key) ? this.#laid.get(key) : this.#board.claims.get(key);
  }

  /** All, or those of one pane, live or not, with those that stand for tasks. */
  *claims(paneId?: string): Generator<Claim> {
    for (const claims of this.#layers())
      for (const claim of paneId === undefined ? claims.values() : claims.of(paneId))
        if (this.#shows(claims, claim)) yield claim;
  }

  *overlaps(subject: Subject): Generator<Overlap> {
    for (const claims of this.#layers())
      for (const overlap of claims.overlaps(subject)) if (this.#shows(claims, overlap.claim)) yield overlap;
  }

  endMs(claim: Claim, nowMs: number, seenMs = this.#board.claims.seenMs(claim.paneId)): number {
    return leaseEndMs(claim, this.#holders, seenMs, nowMs);
  }

  /** A task is held until a change says otherwise. */
  isLive(claim: Claim, nowMs: number): boolean {
    return claim.taskId !== undefined || nowMs < this.endMs(claim, nowMs);
  }

  /** The first live claim of another pane on some of the subject. */
  obstacleTo(subject: Subject, paneId: string, nowMs: number): Overlap | undefined {
    for (const overlap of this.overlaps(subject))
      if (overlap.claim.paneId !== paneId && this.isLive(overlap.claim, nowMs)) return overlap;
    return undefined;
  }

  /** As `obstacleTo`, for a task's files. Another task is in the way even if the same pane holds it. */
  obstacleToTask({ key, files, set }: Task, paneId: string, nowMs: number): Overlap | undefined {
    for (const overlap of this.overlaps({ project: set.project, name: "", files })) {
      const { claim } = overlap;
      if (
        claim.taskId === undefined ? claim.paneId !== paneId && this.isLive(claim, nowMs) : claim.key !== key
      )
        return overlap;
    }
    return undefined;
  }

  /** A pane may have handed over a task whose files are in a folder that it has claimed. The task then comes first. */
  obstacleToEdit(project: string, file: string, paneId: string, nowMs: number): Overlap | undefined {
    const live = [...this.overlaps({ project, name: "", files: [file] })].filter(({ claim }) =>
      this.isLive(claim, nowMs),
    );
    const first = live.find(({ claim }) => claim.taskId) ?? live[0];
    return first?.claim.paneId === paneId ? undefined : first;
  }

  statusOf(task: Task): TaskStatus {
    return this.#statuses.get(task.key) ?? this.tasks.statusOf(task);
  }

  /** A dependency counts as done only once that is on the board. */
  stateOf(task: Task): TaskState {
    return this.tasks.stateOf(task, this.#statuses.get(task.key));
  }

  tasksOf(paneId: string): Task[] {
    return [...this.claims(paneId)].flatMap(({ key, taskId }) => (taskId && this.tasks.get(key)) || []);
  }

  /** Undefined if the pane could take the task. */
  hindranceTo(task: Task, paneId: string, nowMs: number): Hindrance | undefined {
    const state = this.stateOf(task);
    if (state === "waiting") return { cause: state, waitsFor: this.tasks.waitsFor(task) };
    if (isHeld(state))
      return { cause: "held", overlap: { claim: claimOf(task, this.statusOf(task)), file: "" } };
    if (state !== "ready") return { cause: state };
    const overlap = this.obstacleToTask(task, paneId, nowMs);
    return overlap && { cause: "files", overlap };
  }

  /** The tasks that the pane could take, the one that has been ready longest first. */
  *takeable(
    project: string,
    paneId: string,
    nowMs: number,
    isWanted = (_: Task) => true,
  ): Generator<Task, undefined> {
    // Thousands of tasks may be behind one claim, so what has been found held is not looked up again.
    const [heldKeys, heldFiles] = [new Set<string>(), new Set<string>()];
    for (const task of this.tasks.ready(project)) {
      if (task.pathKeys.some((key) => heldKeys.has(key)) || task.files.some((file) => heldFiles.has(file)))
        continue;
      if (!isWanted(task) || this.stateOf(task) !== "ready") continue;
      const overlap = this.obstacleToTask(task, paneId, nowMs);
      if (!overlap) yield task;
      else {
        heldFiles.add(overlap.file);
        for (const file of overlap.claim.files) heldKeys.add(pathKey(project, file));
      }
    }
  }

  #layers(): Claims[] {
    return [this.#board.claims, this.tasks.claims, this.#laid];
  }

  #shows(layer: Claims, { key }: Claim): boolean {
    return layer === this.#laid || !this.#covered.has(key);
  }
}
