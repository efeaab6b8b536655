/** Long enough that a committed sample does not expire. */
export const SAMPLE_ROWS = { retention_seconds: 9_000_000_000, retention_bytes_max: 32_768 };
export const BUCKET_STREAMS = ["KV_postroom-board-default", "KV_postroom-boards"];

const asJsonKeeps = (contents) =>
  JSON.parse(JSON.stringify(contents, (_, value) => (typeof value === "bigint" ? String(value) : value)));

/** The posts, roster, questions, events and tasks that a board shows of the default session's record. */
export async function contentsOf(board) {
  const { restoreSkipped } = await board.stats();
  const { roster } = await board.client.getRoster();
  const { questions } = await board.client.listQuestions();
  const { events } = await board.client.listEvents();
  const { tasks } = await board.client.listTasks({ allProjects: true });
  return asJsonKeeps({ posts: await board.posts(), roster, questions, events, tasks, restoreSkipped });
}

/** The same, with the agents and the claims. */
export async function fleetOf(board) {
  const { agents } = await board.client.listAgents();
  const { claims } = await board.client.listClaims();
  return { ...(await contentsOf(board)), ...asJsonKeeps({ agents, claims }) };
}
