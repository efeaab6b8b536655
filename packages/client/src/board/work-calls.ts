import { randomUUID } from "node:crypto";
import type * as wire from "@postroom/contracts/board";
import { BoardService } from "@postroom/contracts/board";
import type { Listing } from "../listing.js";
import type { CallOptions } from "../options.js";
import type { Plain, Request } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import { unlessLanded } from "../transport/lost-answer.js";
import { AgentCalls } from "./agent-calls.js";
import { awaitTask } from "./await-task.js";
import { HeldTasks, UNSEEN_MS } from "./held-tasks.js";
import type { AddedTasks, Claim, NewPlan, TakenTask, Task, TaskCounts, UpdatedTask } from "./types.js";

/** A request that has a name, files, or both. */
type OnSubject<T extends wire.ClaimRequest | wire.ReleaseRequest> = Request<T> & { paneId: string } & (
    | { name: string }
    | { files: string[] }
  );

const rpc = BoardService.method;

/** Adds the calls on claims and tasks. */
export class WorkCalls extends AgentCalls {
  readonly #connection: Connection;
  readonly #held: HeldTasks;

  constructor(connection: Connection) {
    super(connection);
    this.#connection = connection;
    this.#held = new HeldTasks(connection);
  }

  /** Takes or renews an exclusive lease on a name or on files. Throws CLAIM_HELD if another pane has any. */
  async claim(request: OnSubject<wire.ClaimRequest>, options?: CallOptions): Promise<Claim> {
    return (await this.#connection.unary(rpc.claim, request, options)).claim as Claim;
  }

  /** Ends a pane's own claim, or frees some of its files. Throws CLAIM_HELD if another pane has it. */
  async release(
    request: OnSubject<wire.ReleaseRequest>,
    options?: CallOptions,
  ): Promise<Plain<wire.ReleaseResponse>> {
    const answer = await unlessLanded(this.#connection, rpc.release, request, options, "CLAIM_HELD");
    // An attempt whose answer was lost has freed the name, and another pane has taken it since.
    return answer ?? { released: true };
  }

  /** The claims that are held, those on the files of tasks too, by name. Each has `nowMs`, the server's clock. */
  listClaims(
    request: Request<wire.ListClaimsRequest> = {},
    options?: CallOptions,
  ): Listing<Claim & { nowMs: number }> {
    return this.#connection.list(rpc.listClaims, request, options, ({ claims, nowMs }) =>
      claims.map((claim) => ({ ...claim, nowMs })),
    );
  }

  /** Adds a plan, all or none. Every retry carries the same idempotency key, so it is added once. */
  async addTasks(request: NewPlan, options?: CallOptions): Promise<AddedTasks> {
    return (await this.#connection.unary(rpc.addTasks, keyed(request), options)) as AddedTasks;
  }

  /**
   * Takes the task that has been ready longest, or the one with `id`. If there is none it waits up to `waitMs`, which
   * may be `Infinity`, across restarts of the board. Without `id`, the wait also ends, with no task, when the pane is
   * handed one. A retry gives the task that the first attempt took.
   *
   * Unless `unseenMs` is given, the client keeps the pane seen every 10 seconds while it holds the task, and the board
   * frees the task 40 seconds after the client ends or blocks its event loop. With 0, the board's claim_ttl_ms applies.
   */
  async takeTask(
    request: Request<wire.TakeTaskRequest, "paneId">,
    options?: CallOptions,
  ): Promise<TakenTask> {
    const { unseenMs = UNSEEN_MS, ...rest } = keyed(request);
    const taken = await awaitTask(this.#connection, { ...rest, unseenMs }, options);
    if (taken.task && request.unseenMs === undefined) this.#held.keep({ ...request, id: taken.task.id });
    return taken;
  }

  /** Finishes, fails, cancels, gives back or hands over a task. Throws TASK_NOT_READY if its state forbids that. */
  async updateTask(
    request: Request<wire.UpdateTaskRequest, "paneId" | "id">,
    options?: CallOptions,
  ): Promise<UpdatedTask> {
    const letGo = this.#held.stopperOf({ ...request });
    const updated = (await this.#connection.unary(rpc.updateTask, keyed(request), options)) as UpdatedTask;
    if (updated.task.paneId !== request.paneId) letGo?.();
    return updated;
  }

  /** The tasks in the order of their adding. Each has `nowMs`, the server's clock, and the project's `counts`. */
  listTasks(
    request: Request<wire.ListTasksRequest> = {},
    options?: CallOptions,
  ): Listing<Task & { nowMs: number; counts: TaskCounts }> {
    return this.#connection.list(rpc.listTasks, request, options, ({ tasks, nowMs, counts }) =>
      tasks.map((task) => ({ ...task, nowMs, counts: counts as TaskCounts })),
    );
  }

  /** How many tasks are in each state, in one project or in all. */
  async countTasks(
    request: Pick<Request<wire.ListTasksRequest>, "session" | "project" | "allProjects"> = {},
    options?: CallOptions,
  ): Promise<TaskCounts> {
    const page = await this.#connection.unary(
      rpc.listTasks,
      { ...request, pageSize: 1, brief: true },
      options,
    );
    return page.counts as TaskCounts;
  }
}

/** The board takes an empty key for none, with which a retry would be a second call. */
function keyed<Given extends { readonly idempotencyKey?: string }>(request: Given): Given {
  return { ...request, idempotencyKey: request?.idempotencyKey || randomUUID() };
}
