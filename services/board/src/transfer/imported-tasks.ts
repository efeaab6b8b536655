import { BadLine } from "@postroom/server/line-splitter";
import type { BoardConf } from "../conf.js";
import { isHeld, type TaskSet, type TaskStatus } from "../model/work/task.js";
import { clashIn } from "../model/work/task-graph.js";
import { Room } from "../model/work/task-keeping.js";
import { Tasks } from "../model/work/tasks.js";
import { checkPaneId } from "../session/agent-commands.js";
import { longestClaimMs } from "../session/claim-commands.js";
import { checkFields } from "../session/commands.js";
import { noRoomForTasks, tasksIn } from "../session/task-commands.js";
import type { Content } from "./lines.js";

type TaskLine = Extract<Content, { type: "task-set" | "task" }>;

/** Holds the tasks of a session's file to the limits that their RPCs have, and to the lines before them. */
export class ImportedTasks {
  readonly #conf: BoardConf;
  readonly #tasks = new Tasks();
  readonly #room: Room;
  #lastNumber = 0;

  constructor(conf: BoardConf) {
    this.#conf = conf;
    this.#room = new Room(conf, []);
  }

  checked(line: TaskLine): TaskLine {
    return line.type === "task"
      ? { ...line, status: this.#status(line.status) }
      : { ...line, set: this.#set(line.set) };
  }

  /** A dependency may be missing, since a finished plan is dropped once only done tasks depend on it. */
  #set(given: TaskSet): TaskSet {
    const { key, project, lead, number } = given;
    checkPaneId(this.#conf, lead);
    checkFields(this.#conf, { project });
    const set = { ...given, tasks: tasksIn(this.#conf, project, given.tasks) };
    if (number <= this.#lastNumber || this.#tasks.inSet(key).length > 0)
      throw new BadLine("an earlier set of tasks has this key, or a number as high");
    const clash = clashIn(this.#tasks, set);
    if (clash) throw new BadLine(clash);
    this.#room.take(set);
    if (this.#room.shortage) throw noRoomForTasks(this.#conf, this.#room.shortage);
    this.#lastNumber = number;
    this.#tasks.add(set);
    return set;
  }

  #status(given: TaskStatus): TaskStatus {
    const { key, state, paneId, persona, worker, reviewer, changedBy, call, note } = given;
    const task = this.#tasks.get(key);
    if (!task) throw new BadLine("no earlier set of tasks has this task");
    if (this.#tasks.statusOf(task).step > 0) throw new BadLine("an earlier line has this task");
    if (isHeld(state) !== (paneId !== "" && given.unseenMs > 0))
      throw new BadLine("state does not agree with the holder");
    checkFields(this.#conf, { pane_id: paneId, persona, worker, reviewer, changed_by: changedBy, call });
    if (Buffer.byteLength(note) > this.#conf.text_bytes_max) checkFields(this.#conf, { note });
    const status = {
      ...given,
      expiresMs: Math.min(given.expiresMs, Date.now() + longestClaimMs(this.#conf)),
    };
    this.#tasks.setStatus(status);
    return status;
  }
}
