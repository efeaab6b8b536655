import { afterAll, beforeAll } from "vitest";
import { all, boardClient } from "../client/support.js";
import { reportEach } from "../support/reports.js";
import { Scope } from "../support/scope.js";
import { startService } from "../support/service.js";
import { postroom, spawnPostroom } from "./support.js";

/** One session of a board, as the typed client and the command line reach it. Words are split at spaces. */
export function sessionOn(scope, service, session = "default") {
  const env = { POSTROOM_BOARD_ADDRESS: service.address, POSTROOM_SESSION: session };
  const board = boardClient(scope, { address: service.address });
  const agents = () => all(board.listAgents({ session }));
  return {
    env,
    board,
    session,
    agents,
    agent: async (id) => (await agents()).find(({ paneId }) => paneId === id),
    posts: () => all(board.listPosts({ session })),
    post: (text, fields) => board.post({ session, paneId: "lead", persona: "lead", text, ...fields }),
    ask: (paneId, text, fields) =>
      board.post({
        session,
        paneId,
        persona: paneId,
        kind: "question",
        threadId: `${paneId}/${text}`,
        text,
        ...fields,
      }),
    report: (paneId, events, fields) =>
      reportEach(board, paneId, events, { session, folder: `/${paneId}`, ...fields }),
    run: (words, options) => postroom(scope, ["board", ...words.split(" ")], { env, ...options }),
    spawn: (words, options) => spawnPostroom(scope, ["board", ...words.split(" ")], { env, ...options }),
  };
}

/** Starts one board for a file, and gives the function that opens a new session of it. */
export function sharedBoard(rows, open = sessionOn) {
  const fileScope = new Scope();
  let [service, sessions] = [undefined, 0];
  beforeAll(async () => {
    service = await startService(fileScope, "board", rows);
  });
  afterAll(() => fileScope.close());
  return (scope, name = `s${++sessions}`) => open(scope, service, name);
}
