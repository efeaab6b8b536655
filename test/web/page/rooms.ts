import { expect } from "vitest";
import { shared } from "./browser.js";

let rooms = 0;

/** A new room on the shared store, with space for many messages. */
export async function openRoom(more) {
  const { chat, url } = shared;
  const room = `room-${++rooms}`;
  await chat.openRoom({ room, ...more });
  await chat.updateRoom({ room, msgsCliff: 10_000 });
  const send = (body, fields) => chat.append({ room, kind: 1, sender: "gateway", body, ...fields });
  const sendMany = (count, fields) => times(count, (index) => send(`message ${index + 1}`, fields));
  return { room, send, sendMany, link: `${url}?view=rooms&room=${room}` };
}

export const times = (count, run) => Promise.all(Array.from({ length: count }, (_, index) => run(index)));
export const click = (page, name) => page.getByRole("link", { name, exact: true }).click();
export const messageOf = (page, seq) => page.locator(`[data-seq="${seq}"]`);
export const topOf = async (page, seq) => Math.round((await messageOf(page, seq).boundingBox()).y);
export const sees = (page, ...bodies) =>
  expect.poll(() => page.locator(".post-body").allInnerTexts()).toEqual(bodies);

/** It is on the screen, and under no bar. */
export const hasInSight = (page, seq) =>
  expect
    .poll(() =>
      messageOf(page, seq).evaluate((element) => {
        const { x, y } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + 20, y + 20));
      }),
    )
    .toBe(true);

export async function landsOn(page, seq) {
  await page.locator(`[data-seq="${seq}"][aria-current]`).waitFor();
  await hasInSight(page, seq);
}
