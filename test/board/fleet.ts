import { boardClient } from "../client/support.js";
import { startBoard, startBoardOn } from "./support.js";

const all = async (listing) => {
  const items = [];
  for await (const item of listing) items.push(item);
  return items;
};

/** A board with a typed client, and shorthands for agents that report as their hooks would. */
export function fleetOn(scope, board) {
  const client = boardClient(scope, { address: board.service.address, waitForServer: true });
  const agents = () => all(client.listAgents());
  return {
    ...board,
    client,
    agents,
    agent: async (paneId) => (await agents()).find((agent) => agent.paneId === paneId),
    post: async (paneId, fields) => (await client.post({ paneId, text: "hello", ...fields })).ordinal,
    questions: async (request) => (await all(client.listQuestions(request))).map(({ ordinal }) => ordinal),
    needs: async (request) =>
      (await all(client.listNeeds(request))).map((n) => `${n.kind} ${n.paneId}: ${n.text}`),
    events: (request) => all(client.listEvents(request)),
    claims: async () => (await all(client.listClaims())).map(({ paneId, name }) => `${paneId} ${name}`),
    inbox: async (paneId) => (await client.getInbox({ paneId, peek: true })).posts.map(({ text }) => text),
    /** Gives the function that reports one run's events. Its process is named after its conversation. */
    run: (conversation, fields) => (event, more) =>
      client.report({
        event,
        conversation,
        process: conversation,
        host: "here",
        folder: "/src/shop",
        project: "shop",
        ...fields,
        ...more,
      }),
  };
}

export async function startFleet(scope, store = "embedded", rows = {}) {
  return fleetOn(scope, await startBoardOn(scope, store, rows));
}

/** Two replicas of one board. */
export async function startTwoFleets(scope, rows = {}) {
  const first = await startFleet(scope, "jetstream", rows);
  const second = await startBoard(scope, { store: "jetstream", nats_url: first.nats.url, ...rows });
  return [first, fleetOn(scope, second)];
}
