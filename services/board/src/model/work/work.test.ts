import fc from "fast-check";
import { expect, test } from "vitest";
import { decode, encode, isDeletion } from "../../record/codec.js";
import { Board } from "../board.js";
import { Plan } from "../plan.js";
import { covers } from "./paths.js";
import { isHeld } from "./task.js";
import { WorkView } from "./work-view.js";

const LIMITS = {
  ...{ store: "embedded", max_posts: 1000, versions_max: 4, watch_buffer_events: 1, thread_followers_max: 8 },
  ...{
    roster_max: 8,
    agents_max: 16,
    questions_max: 64,
    claims_max: 16,
    files_bytes_max: 1000,
    tasks_max: 100,
  },
  ...{
    claim_ttl_ms: 12,
    silent_after_ms: 1000,
    wake_retry_ms: 5,
    upkeep_ms: 1,
    wakes_max: 3,
    text_bytes_max: 1000,
  },
  ...{ retention_bytes_max: 2 ** 20, retention_seconds: 1000 },
};
const PANES = ["lead", "w1", "w2", "w3"];
const IDS = ["a", "b", "c", "d", "e", "f"];

const paneId = fc.constantFrom(...PANES);
const files = fc.subarray(["src", "src/a", "src/b", "docs/x"], { maxLength: 2 });
const id = fc.constantFrom(...IDS);
const is = (type, fields) => fc.record({ type: fc.constant(type), paneId, ...fields });
const graphs = fc.tuple(
  ...IDS.map((id, place) =>
    fc.record({
      id: fc.constant(id),
      dependsOn: fc.subarray(IDS.slice(0, place), { maxLength: Math.min(place, 2) }),
      files,
    }),
  ),
);
const steps = fc.oneof(
  { weight: 4, arbitrary: is("take-task", { id: fc.constantFrom("", "", ...IDS) }) },
  { weight: 4, arbitrary: is("update-task", { id, state: fc.constant("done"), toPaneId: fc.constant("") }) },
  is("update-task", {
    id,
    state: fc.constantFrom("failed", "cancelled", "ready"),
    toPaneId: fc.constant(""),
  }),
  is("update-task", {
    id,
    state: fc.constantFrom("active", "review"),
    toPaneId: fc.constantFrom("", ...PANES),
  }),
  is("claim", { files: files.filter(({ length }) => length > 0), ttlMs: fc.constantFrom(0, 5) }),
  is("release", { files }),
  is("status", { state: fc.constantFrom("left", "working") }),
  is("report", { event: fc.constantFrom("start", "died", "end") }),
  is("tend", {}),
);

function commandOf(step, place) {
  const { type, paneId, event } = step;
  const common = {
    project: "p",
    name: "",
    persona: "",
    note: "",
    person: false,
    unseenMs: 0,
    call: `c${place}`,
  };
  const run = {
    conversation: paneId,
    process: paneId,
    host: "h",
    program: "",
    project: "p",
    asked: paneId,
    seat: "s",
  };
  const report = { ...run, event, paneId, persona: "", stem: paneId, ancestors: [], subagent: "", note: "" };
  return {
    ...common,
    ...step,
    ...(type === "report" && { report }),
    listeningSinceMs: 0,
    graceMs: 0,
    seenMs: () => 0,
  };
}

/** As a record gives it back: the last entry of each key, those that are not posts in any order. */
function restored(changes) {
  const last = new Map(changes.map((change) => encode(change, "id")).map((entry) => [entry.key, entry]));
  const all = [...last.values()].map(decode);
  const standing = all.filter(({ effect }) => effect.type !== "post" && !isDeletion(effect)).reverse();
  const board = new Board(LIMITS);
  for (const change of [...standing, ...all.filter(({ effect }) => effect.type === "post")])
    board.restore(change);
  return board;
}

function shownBy({ tasks, claims }) {
  const all = IDS.flatMap((id) => tasks.find("p", id) ?? []);
  return {
    tasks: all.map((task) => [tasks.stateOf(task), tasks.statusOf(task).paneId, tasks.sinceMs(task)]),
    ready: [...tasks.ready("p")].map(({ id }) => id),
    counts: tasks.counts("p"),
    claims: [...claims.values()].map(({ key, files }) => `${key} ${files}`).sort(),
  };
}

function expectSound(board, nowMs) {
  const { tasks } = board;
  const view = new WorkView(board);
  const held = IDS.flatMap((id) => tasks.find("p", id) ?? []).filter((task) => isHeld(tasks.stateOf(task)));
  for (const task of held) expect(tasks.waitsFor(task)).toEqual([]);
  const live = [...view.claims()].filter((claim) => view.isLive(claim, nowMs));
  // A pane that hands over a task may still have a claim of its own on the task's files.
  const meets = (a, b) =>
    a !== b &&
    (a.taskId && b.taskId ? true : !a.taskId && !b.taskId && a.paneId !== b.paneId) &&
    a.files.some((file) => b.files.some((other) => covers(file, other)));
  expect(live.filter((a) => live.some((b) => meets(a, b)))).toEqual([]);
}

test("however writes are batched or cut short, no task starts early, no file has two holders, and every loser is told", () => {
  const writes = fc.array(fc.tuple(fc.array(steps, { minLength: 1, maxLength: 4 }), fc.nat(12)), {
    maxLength: 50,
    size: "max",
  });
  const seen = new Set();
  const property = fc.property(graphs, writes, (graph, drawn) => {
    const board = new Board(LIMITS);
    const stored = [];
    const tasks = graph.map((task) => ({ ...task, title: "", text: "" }));
    let waiting = [{ ...commandOf({ type: "add-tasks", paneId: "lead" }), key: "0123456789abcdef", tasks }];
    for (const [round, [steps, cut]] of drawn.entries()) {
      const atMs = round + 1;
      const fresh = steps.map((step, place) => commandOf(step, `${round}.${place}`));
      // New commands stand for a rival's, and so may come before those that were cut short.
      const commands = round % 2 === 0 ? [...waiting, ...fresh] : [...fresh, ...waiting];
      const plan = new Plan(board, LIMITS);
      let [room, done] = [cut, 0];
      for (const command of commands) {
        const decision = plan.decide({ ...command, atMs });
        if (!decision) break;
        for (const change of decision.changes.slice(0, room)) {
          const { type, status } = change.effect;
          const before = type === "task" && board.tasks.statusOf(board.tasks.get(status.key));
          if (before) expect(before.state).not.toBe("done");
          if (before?.paneId && before.paneId !== status.paneId && command.paneId !== before.paneId) {
            const posts = stored.flatMap(({ effect }) => effect.post ?? []);
            const told = posts.filter(({ toPaneId, toPaneIds }) =>
              [toPaneId, ...toPaneIds].includes(before.paneId),
            );
            expect(told.some(({ threadId }) => threadId.endsWith(status.key))).toBe(true);
          }
          if (change.effect.type === "post") expect(change.head).toBe(board.head + 1);
          if (type === "event") seen.add(change.effect.event.kind);
          board.apply(change);
          stored.push(change);
          expectSound(board, atMs);
        }
        room -= decision.changes.length;
        if (room < 0) break;
        done++;
      }
      waiting = commands.slice(done);
    }
    expect(shownBy(restored(stored))).toEqual(shownBy(board));
  });
  fc.assert(property, { seed: 23, numRuns: 200 });
  expect([...seen]).toEqual(
    expect.arrayContaining(["task-done", "task-review", "task-ready", "task-failed", "died"]),
  );
});

/** Applies a command's first `count` changes. */
function decide(board, step, atMs, count = Infinity) {
  const { changes } = new Plan(board, LIMITS).decide({ ...commandOf(step, atMs), atMs });
  for (const change of changes.slice(0, count)) board.apply(change);
  return changes;
}

function boardWithTaskTaken() {
  const board = new Board(LIMITS);
  const tasks = [{ id: "a", title: "", text: "", dependsOn: [], files: [] }];
  decide(board, { type: "add-tasks", paneId: "lead", key: "0123456789abcdef", tasks }, 1);
  decide(board, { type: "report", paneId: "w1", event: "start" }, 2);
  decide(board, { type: "take-task", paneId: "w1", id: "a" }, 3);
  return board;
}

test.for([1, 2, 3, 4])(
  "an agent has its task back after a return that was cut short at change %i",
  (count) => {
    const board = boardWithTaskTaken();
    decide(board, { type: "report", paneId: "w1", event: "died" }, 4);
    for (const kept of [count, Infinity])
      decide(board, { type: "report", paneId: "w1", event: "start" }, 5, kept);
    expect(shownBy(board).tasks).toEqual([["active", "w1", 5]]);
  },
);

test("a later renewal ends the removal of a finished plan that was cut short", () => {
  const board = boardWithTaskTaken();
  decide(board, { type: "update-task", paneId: "w1", id: "a", state: "done", toPaneId: "" }, 4);
  board.apply({ head: board.head, effect: { type: "task-removal", key: "0123456789abcdef" } });
  const effects = decide(board, { type: "renew" }, 5).map(({ effect }) => effect);
  expect(effects).toContainEqual({ type: "task-removal", key: "0123456789abcdef-0" });
});
