import { startNats } from "../../support/nats-server.js";
import { drive, elapsedMs, expect, firstPage } from "../measure.js";
import { postOf, startBoard } from "./board.js";
import { compareSizes } from "./growth.js";

const POSTS = 15_000;
const keyed = (n) => ({ ...postOf(n), toPaneId: n % 10 ? "" : "lead", idempotencyKey: `key ${n}` });

/** Each probe kills the board, and times the first call to the new process. */
async function filledSession(store, scope, posts) {
  const broker = store === "jetstream" && { nats_url: (await startNats(scope, { sync: false })).url };
  const { service, board } = await startBoard(scope, { store, retention_bytes_max: 2 ** 28, ...broker });
  await drive({ inFlight: 200, count: posts }, (n) => board.post(keyed(n)));
  const first = (call) => async () => {
    await service.restart();
    // This loads no session, and keeps the client's wait to reconnect out of the figure.
    for await (const _ of board.listSessions());
    return elapsedMs(call);
  };
  return {
    "a retry of the oldest post, ms": first(async () =>
      expect("a retry's acceptance", (await board.post(keyed(0))).accepted, false),
    ),
    "an inbox page, ms": first(async () =>
      expect("the unread count", (await board.getInbox({ paneId: "lead", limit: 20 })).unread, posts / 10),
    ),
    "a page of agents, ms": first(() => firstPage((request) => board.listAgents(request), {})),
  };
}

export const firstCalls = ["embedded", "jetstream"].map((store) => {
  const what = `posts, first call after a kill, ${store}`;
  return {
    title: `growth: ${what}`,
    run: (scope, plan) =>
      compareSizes(scope, plan, what, POSTS / plan.growthDivisor, filledSession.bind(null, store)),
  };
});
