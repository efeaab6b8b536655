import { join } from "node:path";
import { Child } from "../support/child.js";
import { freePort, repoRoot } from "../support/scope.js";

const linesOf = (text) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** examples/messenger, running in an empty folder. */
export async function startExample(scope, { address }, port) {
  port ??= await freePort();
  const cwd = scope.tempDir();
  const env = { POSTROOM_CHAT_ADDRESS: address, PORT: `${port}` };
  const child = new Child(scope, process.execPath, [join(repoRoot, "examples/messenger/server.js")], {
    cwd,
    env,
  });
  const [url] = await child.printed(/http:\S+(?=\n)/);
  const post = (user, name, request) =>
    fetch(`${url}/${name}`, { method: "POST", headers: { "x-user": user }, body: JSON.stringify(request) });
  return {
    child,
    cwd,
    port,
    url,
    /** Gives the answer, or the status of a failure. */
    async call(...args) {
      const response = await post(...args);
      return response.ok ? response.json() : response.status;
    },
    exportOf: async (user) => linesOf(await (await post(user, "export")).text()),
    /** Connects a device and waits for its backlog. Gives a function from a type to its events so far. */
    async connect(user, device) {
      let text = "";
      const caughtUp = new Promise((resolve, reject) => {
        const write = (piece) => {
          text += piece;
          if (text.includes('"caught_up"')) resolve();
        };
        post(user, "events", { device })
          .then(({ body }) => body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write })))
          .then(() => reject(new Error(text)), reject);
      });
      await caughtUp;
      return (type) => linesOf(text).filter((event) => event.type === type);
    },
  };
}
