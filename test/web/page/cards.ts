import { Readable } from "node:stream";

export const all = (items) => Readable.from(items).toArray();

export const cardOf = (page, name) => page.getByRole("article", { name: `${name} is waiting`, exact: true });
export const boxOf = (place, name) => place.getByRole("textbox", { name: `Reply to ${name}`, exact: true });

export const block = (fleet, paneId, note) =>
  fleet.call("setStatus", { paneId, persona: paneId, state: "blocked", note });
export const rest = (fleet, paneId) => fleet.call("setStatus", { paneId, state: "idle" });

/** Asks, and then rests. */
export async function ask(fleet, paneId, text) {
  const posted = await fleet.post(paneId, text, { kind: "question", threadId: `${paneId}/q` });
  await rest(fleet, paneId);
  return posted;
}

/** What people have posted, oldest first. */
export async function said(fleet) {
  const posts = await all(fleet.call("listPosts"));
  return posts.filter(({ person }) => person);
}

/** Lets a test cut the page's stream, and keep it cut. Call it before the page is opened. */
export async function cable(page) {
  let isCut = false;
  const sockets = [];
  await page.routeWebSocket(/api\/follow/, (socket) => {
    if (isCut) return socket.close();
    sockets.push(socket);
    socket.connectToServer();
  });
  return {
    cut: () => {
      isCut = true;
      return Promise.all(sockets.splice(0).map((socket) => socket.close()));
    },
    mend: () => {
      isCut = false;
    },
  };
}
