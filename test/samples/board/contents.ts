/** Long enough that a committed sample does not expire. */
export const SAMPLE_ROWS = { retention_seconds: 9_000_000_000, retention_bytes_max: 32_768 };
export const BUCKET_STREAMS = ["KV_postroom-board-default", "KV_postroom-boards"];

/** All that a board shows of the default session's record, in a form that JSON keeps. */
export async function contentsOf(board) {
  const { restoreSkipped } = await board.stats();
  const contents = { posts: await board.posts(), ...(await board.client.getRoster()), restoreSkipped };
  return JSON.parse(
    JSON.stringify(contents, (_, value) => (typeof value === "bigint" ? String(value) : value)),
  );
}
