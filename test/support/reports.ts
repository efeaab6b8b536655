/** Reports each event in turn through a typed client, as the hook of that pane's program would. */
export async function reportEach(board, paneId, events, fields) {
  const run = {
    paneId,
    persona: paneId,
    conversation: paneId,
    program: "claude",
    host: "h",
    process: paneId,
  };
  for (const event of events) await board.report({ ...run, event, ...fields });
}
