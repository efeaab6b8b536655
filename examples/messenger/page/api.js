// Calls to server.js, for the user that the address names.

const RECONNECT_MS = 1000;

export const user = new URLSearchParams(location.search).get("user");
localStorage.device ??= `browser-${crypto.randomUUID().slice(0, 8)}`;
export const device = localStorage.device;

export async function post(name, request = {}) {
  const headers = { "x-user": encodeURIComponent(user) };
  const response = await fetch(name, { method: "POST", headers, body: JSON.stringify(request) });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const call = async (name, request) => (await post(name, request)).json();

/** The first `count` pages of a list, as one. */
export async function pages(name, request, count) {
  const list = await call(name, request);
  for (let page = 1; page < count && list.next; page++) {
    const { items, next } = await call(name, { ...request, page: list.next });
    Object.assign(list, { items: [...list.items, ...items], next });
  }
  return list;
}

/** Gives each event to `handle`, for ever. After a break, the store sends again what has had no receipt. */
export async function follow(handle, onBreak) {
  for (;;) {
    try {
      const reader = (await post("events", { device })).body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", read = await reader.read(); !read.done; read = await reader.read()) {
        const lines = (rest + read.value).split("\n");
        rest = lines.pop();
        for (const line of lines) handle(JSON.parse(line));
      }
    } catch (error) {
      onBreak(error);
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}
