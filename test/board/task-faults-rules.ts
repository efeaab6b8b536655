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
      "task-review": before?.kind === (paneId === "human" ? "task-review" : "task-active"),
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
    const reviews = events.filter(
      (e) => e.taskId === id && e.kind === "task-review" && e.paneId !== "human",
    ).length;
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

/** A task that leaves a pane without its asking is lost. Each loss has a post to that pane, and nothing else has. */
function* inNotices(_, { updates, events, tasks, inboxes }) {
  for (const { id, threadId } of tasks) {
    const steps = events.filter(({ taskId }) => taskId === id);
    const isFreeing = ({ kind, paneId }) =>
      kind === "task-ready" || (kind === "task-review" && paneId === "human");
    const freedFrom = steps.flatMap((event, place) => (isFreeing(event) ? steps[place - 1]?.paneId : []));
    for (const [paneId, posts] of inboxes) {
      const freed = freedFrom.filter((holder) => holder === paneId).length;
      const own = updates.filter((update) => update.id === id && update.paneId === paneId);
      const told = posts.filter((post) => post.threadId === threadId && isLoss(post, paneId)).length;
      if (told < freed - own.filter(mayHaveFreed).length)
        yield `notices: ${paneId} lost ${id}, and was not told`;
      if (told > Math.max(freed - own.filter(hasFreed).length, 0))
        yield `notices: ${paneId} was told that it lost ${id}, and had not`;
    }
  }
}

/** A hand-back frees the task if its worker has gone. The answer to a retry may show a later change. */
function mayHaveFreed({ state, refusal, task, attempts }) {
  const isUnsure = !task || attempts > 1;
  return !refusal && (state === "ready" || (state === "active" && (isUnsure || task.state === "ready")));
}

/** Giving back a task that is lost already, and still ready, succeeds and changes nothing. */
function hasFreed({ paneId, state, task }) {
  return (
    state === "ready" &&
    task?.workerPaneId === paneId &&
    task.state === "ready" &&
    !/not seen/.test(task.note)
  );
}

export function isLoss({ paneId: author, kind, toPaneId, toPaneIds }, paneId) {
  const losers = { "task-ready": [toPaneId], "task-review": toPaneIds }[kind];
  return author === "" && losers?.includes(paneId) === true;
}
