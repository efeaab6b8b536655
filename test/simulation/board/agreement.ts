// What must hold once the faults have stopped.

import assert from "node:assert/strict";

const rows = (items, ...fields) =>
  [...items].map((item) => fields.map((field) => `${item[field]}`).join(" "));

async function viewOf(replica) {
  const ask = async (rpc, field) => {
    const { answer, refused } = await replica.call(rpc, { limit: 1000, pageSize: 1000 });
    assert.equal(refused, undefined, `${replica.name} still refuses ${rpc}`);
    return answer[field];
  };
  const [posts, roster, agents, questions, claims, tasks, events] = await Promise.all([
    ask("listPosts", "posts"),
    ask("getRoster", "roster"),
    ask("listAgents", "agents"),
    ask("listQuestions", "questions"),
    ask("listClaims", "claims"),
    ask("listTasks", "tasks"),
    ask("listEvents", "events"),
  ]);
  return {
    posts: rows(posts, "ordinal", "text"),
    roster: rows(roster, "paneId", "persona").sort(),
    agents: rows(agents, "paneId", "persona", "state", "note", "readOrdinal"),
    unread: rows(agents, "paneId", "unread"),
    questions: rows(questions, "ordinal"),
    claims: claims.filter(({ taskId }) => !taskId),
    tasks: rows(tasks, "id", "state", "paneId").map((row) => row.replace("waiting", "ready")),
    events: rows(events, "number", "kind", "paneId"),
  };
}

/** Leases and entries run out even now, so it asks again until the record has stood still meanwhile. */
async function viewsOf(replicas, model) {
  for (;;) {
    const { edition } = model;
    const views = await Promise.all(replicas.map(viewOf));
    if (model.edition === edition) return views;
  }
}

/** Each replica shows what the model holds, and they agree on all that is derived from it. */
export async function checkAgreement(replicas, model, { dropsBy }) {
  const views = await viewsOf(replicas, model);
  const { claims, tasks } = model.holders;
  for (const [place, view] of views.entries()) {
    const same = (part, expected) =>
      assert.deepEqual(view[part], expected, `${replicas[place].name} has other ${part}`);
    same("posts", rows(model.keptPosts, "ordinal", "text"));
    same("tasks", rows(tasks.values(), "id", "state", "pane_id"));
    same("events", views[0].events);
    for (const { pane_id, claimed_ms, expires_ms } of claims.values()) {
      const isIt = ({ paneId, claimedMs }) => paneId === pane_id && Number(claimedMs) === claimed_ms;
      assert.ok(expires_ms <= Date.now() || view.claims.some(isIt), `a claim of ${pane_id} is not listed`);
    }
    // When a pane expires depends on when each replica last saw it, and that news may be missed.
    if (dropsBy === "age") continue;
    same("roster", rows(model.panes.values(), "pane_id", "persona").sort());
    same("agents", views[0].agents);
    same("questions", views[0].questions);
    // A load knows who follows a thread only from the posts that the record still has.
    if (dropsBy === "nothing") same("unread", views[0].unread);
  }
}

/** A replica that showed a post live-only, and has not crashed, has stored it. */
export function checkPromisesKept(panes, model) {
  const stored = new Set([...model.posts.values()].map(({ text }) => text));
  for (const { text, replica } of panes.flatMap(({ promised }) => promised))
    assert.ok(!replica.isAlive || stored.has(text), `${replica.name} has lost the live-only post ${text}`);
}
