// The promises about tasks, checked with none of the server's code. Each check yields the breaches that it finds.

const plainPath = (path) => `${path.toLowerCase().replace(/^\.\//, "")}/`;
const overlap = (a, b) => a.startsWith(b) || b.startsWith(a);
const shareFile = (a, b) => a.files.some((x) => b.files.some((y) => overlap(plainPath(x), plainPath(y))));

/** `history` has the plan, the board's tasks and events at the end, and a crew's holds, updates and inboxes. */
export function breachesIn(history) {
  const plan = new Map(history.plan.map((task) => [task.id, task]));
  return [inAnswers, inEvents, betweenBoth, inNotices].flatMap((check) => [...check(plan, history)]);
}

function* inAnswers(plan, { holds, updates }) {
  const accepted = updates.filter(({ task }) => task);
  const finishes = accepted.filter(({ state }) => state === "done");
  // A hold is certain from the answer that gave it until the sending of the update that ended it.
  const spans = holds.map((hold) => {
    const end = accepted.find(
      ({ id, paneId, heldSinceMs }) =>
        id === hold.id && paneId === hold.paneId && heldSinceMs === hold.sinceMs,
    );
    return { ...hold, from: hold.answered, until: Math.max(hold.sent, end?.sent ?? 0) };
  });
  for (const [place, a] of spans.entries()) {
    for (const b of spans.slice(place + 1).filter((b) => a.from < b.until && b.from < a.until)) {
      if (a.id === b.id && a.paneId !== b.paneId)
        yield `answers: ${a.paneId} and ${b.paneId} both held ${a.id}`;
      if (a.id !== b.id && shareFile(plan.get(a.id), plan.get(b.id)))
        yield `answers: ${a.id} and ${b.id} share a file, and were held at once`;
    }
  }

  // A finish may have landed if its caller died before the answer.
  const mayFinish = updates.filter(({ state, refusal }) => state === "done" && !refusal);
  for (const { id, answered } of holds)
    for (const needed of plan.get(id).dependsOn)
      if (!mayFinish.some((finish) => finish.id === needed && finish.sent < answered))
        yield `answers: ${id} was given out before ${needed} was done`;
  for (const id of plan.keys()) {
    const [first, second] = finishes.filter((finish) => finish.id === id);
    if (second) yield `answers: ${id} was finished by ${first.paneId} and by ${second.paneId}`;
    if (!mayFinish.some((finish) => finish.id === id)) yield `answers: nobody finished ${id}`;
    if (holds.some((hold) => hold.id === id && hold.sent > first?.answered))
      yield `answers: ${id} was held after it was done`;
  }
  for (const { id, paneId } of finishes.filter(({ isStale }) => isStale))
    yield `answers: ${paneId} finished ${id} after it had lost it`;
}

function* inEvents(plan, { events, tasks }) {
  const [held, done, workers] = [new Map(), new Set(), new Map()];
  for (const { number, kind, taskId: id, paneId } of events.filter(({ taskId }) => taskId)) {
    const before = held.get(id);
    const breach = (text) => `event ${number}, ${kind} ${id} ${paneId}: ${text}`;
    const holder = before ? `${before.paneId} had it as ${before.kind}` : "nobody held it";
    const follows = {
      "task-active": !before || (before.kind === "task-review" && paneId === workers.get(id)),
      "task-review": before?.kind === "task-active",
    };
    if (!(follows[kind] ?? before?.paneId === paneId)) yield breach(holder);
    if (done.has(id)) yield breach("it was done");
    held.delete(id);
    if (kind === "task-done") done.add(id);
    if (kind === "task-active") workers.set(id, paneId);
    if (!(kind in follows)) continue;
    for (const needed of plan.get(id).dependsOn)
      if (!done.has(needed)) yield breach(`${needed} was not done`);
    for (const other of held.keys())
      if (shareFile(plan.get(id), plan.get(other))) yield breach(`${other} held one of its files`);
    held.set(id, { kind, paneId });
  }
  for (const id of plan.keys()) {
    if (!done.has(id)) yield `events: none says that ${id} is done`;
    if (tasks.find((task) => task.id === id)?.state !== "done") yield `list: ${id} is not done`;
  }
}

/** Whatever a worker was told has its event, and no call made two. */
function* betweenBoth(plan, { holds, updates, events }) {
  const changes = updates.flatMap(({ paneId, state, task }) =>
    task?.state === state ? { ...task, paneId: task.paneId || paneId, sinceMs: task.stateSinceMs } : [],
  );
  for (const { id, state, paneId } of [...holds, ...changes].filter((told) => !events.some(tellsOf(told))))
    yield `events: none says that ${id} became ${state} with ${paneId}`;
  for (const id of plan.keys()) {
    const reviews = events.filter(({ taskId, kind }) => taskId === id && kind === "task-review").length;
    const asked = updates.filter((update) => update.id === id && update.state === "review").length;
    if (reviews > asked) yield `events: ${id} went to review ${reviews} times, for ${asked} calls`;
  }
}

/** A ready task's time is that of its last dependency, if that is later, so it is not compared. */
const tellsOf = (told) => (event) =>
  event.taskId === told.id &&
  event.kind === `task-${told.state}` &&
  event.paneId === told.paneId &&
  (told.state === "ready" || event.atMs === told.sinceMs);

/** A task that became ready was given back or lost. Each loss has a post to its holder, and nothing else has. */
function* inNotices(_, { updates, events, tasks, inboxes }) {
  for (const { id, threadId } of tasks) {
    for (const [paneId, posts] of inboxes) {
      const freed = events.filter((e) => e.taskId === id && e.paneId === paneId && e.kind === "task-ready");
      const given = updates.filter((u) => u.id === id && u.paneId === paneId && u.state === "ready");
      // Giving back a task that is lost already, and still ready, succeeds and changes nothing.
      const surely = given.filter(
        ({ task }) => task?.workerPaneId === paneId && !/not seen/.test(task.note),
      ).length;
      const perhaps = given.filter(({ refusal, attempts }) => !refusal || attempts > 1).length;
      const told = posts.filter((post) => post.threadId === threadId && isLoss(post, paneId)).length;
      if (told < freed.length - perhaps) yield `notices: ${paneId} lost ${id}, and was not told`;
      if (told > Math.max(freed.length - surely, 0))
        yield `notices: ${paneId} was told that it lost ${id}, and had not`;
    }
  }
}

export const isLoss = (post, paneId) =>
  post.paneId === "" && post.kind === "task-ready" && post.toPaneId === paneId;
