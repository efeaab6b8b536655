import type { Effect } from "../board.js";
import type { Actor, PlannedWork, WorkDecision } from "./planned-work.js";
import { type TaskSet, tasksIn, threadOf } from "./task.js";
import { clashIn, unknownIn } from "./task-graph.js";
import { finishedSets, Room, removalOf } from "./task-keeping.js";

export interface AddCommand extends Actor, Pick<TaskSet, "key" | "project" | "tasks"> {
  readonly type: "add-tasks";
  readonly atMs: number;
}

export function decideAdd(work: PlannedWork, command: AddCommand): WorkDecision {
  const { tasks } = work.view;
  const { key, project, paneId, atMs } = command;
  const known = tasks.inSet(key)[0]?.set;
  if (known) return { verdict: "accepted", effects: rootsOf(work, known, command) };
  const detail = clashIn(tasks, command) ?? unknownIn(tasks, command);
  if (detail) return { verdict: "bad-request", effects: [], fault: { field: "tasks", detail } };

  const sets = tasks.sets();
  const number = (sets.at(-1)?.number ?? 0) + 1;
  const set = { key, number, project, lead: paneId, addedMs: atMs, tasks: command.tasks };
  const room = new Room(work.limits, [...sets, set]);
  const needed = new Set(
    set.tasks.flatMap(({ dependsOn }) => dependsOn.map((id) => tasks.find(project, id)?.set)),
  );
  const spare = room.shortage ? finishedSets(tasks, atMs).filter((other) => !needed.has(other)) : [];
  const dropped: TaskSet[] = [];
  for (const other of spare) {
    if (!room.shortage) break;
    room.free(other);
    dropped.push(other);
  }
  if (room.shortage) return { verdict: room.shortage, effects: [] };
  const happening = { kind: "tasks-added", text: String(set.tasks.length), project } as const;
  const effects: Effect[] = [
    ...dropped.flatMap((other) => removalOf(tasks, other)),
    { type: "task-set", set },
    work.agents.event({ paneId, persona: work.personaOf(command) }, happening, atMs),
  ];
  return { verdict: "accepted", effects: [...effects, ...rootsOf(work, set, command)] };
}

/** The threads' roots. They follow the set's entry, and a retry adds those that a write cut short has left out. */
function rootsOf(work: PlannedWork, set: TaskSet, command: AddCommand): Effect[] {
  return tasksIn(set).flatMap((task) => {
    const text = [`Task ${task.id}${task.title && `: ${task.title}`}`, task.text]
      .filter(Boolean)
      .join("\n\n");
    return work.post(command, { key: task.key, kind: "task", text, threadId: threadOf(task) }, command.atMs);
  });
}
