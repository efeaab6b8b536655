import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * Stands in for a model, on loopback. `api` is one of those in model-apis.ts. Each request of a conversation
 * takes the first fitting step of the script, and with none left the model says "Done." A step is one of:
 *
 * - `{ text }`, which ends the turn;
 * - `{ tool, input }`, which calls a tool. For one of Codex's free-form tools, `input` is a text.
 *
 * It may have `when`, a text that the request must hold, and `after`, a promise that the reply waits for.
 */
export async function startModel(api) {
  const steps = [];
  /** The body of each request of a conversation. Those for a title and the like are left out. */
  const requests = [];

  function takeStep(body) {
    requests.push(body);
    const text = JSON.stringify(body);
    const index = steps.findIndex((step) => text.includes(step.when ?? ""));
    return index < 0 ? undefined : steps.splice(index, 1)[0];
  }

  async function answer(request, response) {
    if (request.method !== "POST" || request.url.split("?")[0] !== api.path)
      return response.writeHead(404).end();
    const body = await json(request);
    const step = (api.isConversation(body) && takeStep(body)) || { text: "Done." };
    await step.after;
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(step, body)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }

  // A program that is killed leaves its request half sent.
  const server = createServer((request, response) =>
    answer(request, response).catch(() => response.destroy()),
  );
  // It is also the programs' proxy, to refuse what has no switch, such as Codex's fetch of announcements.
  server.on("connect", (_request, socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    script: (...more) => steps.push(...more),
    stepsLeft: () => steps.length,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
