// The page works nothing out from the log: an event says that something changed, and the page asks the store again.

import { call, device, follow, pages, user } from "./api.js";
import { edit, resetComposer } from "./composer.js";
import "./dialogs.js";
import { $, attempt, showRows } from "./dom.js";
import { Live } from "./live.js";
import { linkTo, place } from "./place.js";
import { conversationRow, messageRow, titleOf } from "./rows.js";

const live = new Live(() => $("#live").replaceChildren(...live.rows(place())));
const shownPages = { conversations: 1, messages: 1 };
/** By name, each room's `title`, `keepDays` and `members`, as the latest events gave them. */
const rooms = new Map();
/** By room, the seq that this device has yet to confirm. 0 confirms that the user is out of the room. */
const receipts = new Map();

function handle(event) {
  const { type, room } = event;
  if (type === "signal") return live.hear(event);
  if (type === "room" || type === "member") {
    if (!rooms.has(room)) rooms.set(room, { members: new Map() });
    if (type === "room") Object.assign(rooms.get(room), event);
    else rooms.get(room).members.set(event.member, event);
  }
  if (type === "message") {
    receipts.set(room, event.seq);
    if (!event.silent) live.end(event);
  }
  if (type === "left") {
    receipts.set(room, 0);
    if (room === place().room) location.hash = "";
  }
  refresh();
}

let [refreshing, stale] = [false, false];

/** One at a time, so a burst of events costs two, and an old answer never replaces a newer one. */
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    const outcomes = await Promise.allSettled([showConversations(), showRoom(), sendReceipts()]);
    $("#status").textContent = outcomes.find(({ reason }) => reason)?.reason.message ?? "";
  }
  refreshing = false;
}

async function showConversations() {
  const { value } = $("#filter");
  const filter = value === "unread" ? { unreadOnly: true } : { prefix: value };
  const [{ items, next }, { badge }] = await Promise.all([
    pages("conversations", filter, shownPages.conversations),
    call("badge"),
  ]);
  showRows(
    $("#conversations"),
    items.map((each) => conversationRow(each, place().room)),
  );
  $("#more").hidden = !next;
  document.title = badge ? `(${badge}) Messenger` : "Messenger";
}

async function showRoom() {
  const [{ room, thread }, hash] = [place(), location.hash];
  if (!room) return;
  const { items, next, headSeq } = await pages("messages", { room, parentSeq: thread }, shownPages.messages);
  if (hash !== location.hash) return;
  const { title, keepDays, members = new Map() } = rooms.get(room) ?? {};
  const own = members.get(user);
  const namesOf = (chosen) =>
    [...members.values()]
      .filter(chosen)
      .map(({ member }) => member)
      .sort()
      .join(", ");
  const readers = namesOf(({ member, readSeq }) => member !== user && readSeq >= items[0]?.seq);
  $("#title").textContent = `${thread ? "Thread in " : ""}${titleOf(title)}`;
  $("#about").textContent =
    `${namesOf(({ joined }) => joined)}${keepDays ? ` · days kept: ${keepDays}` : ""}`;
  $("#mute").ariaPressed = String(own?.muted === true);
  $("#seen").textContent = readers && `Seen by ${readers}`;
  $("#earlier").hidden = !next;
  showRows(
    $("#messages"),
    items.reverse().map((each) => messageRow(each, { room, thread }, edit)),
  );
  if (!document.hidden && headSeq > own?.readSeq) await call("receipt", { room, device, readSeq: headSeq });
}

async function sendReceipts() {
  for (const [room, deliveredSeq] of [...receipts]) {
    if (receipts.get(room) === deliveredSeq) receipts.delete(room);
    await call("receipt", { room, device, deliveredSeq });
  }
}

function navigate() {
  const { room, thread } = place();
  shownPages.messages = 1;
  $("#room").hidden = !room;
  $("#back").href = thread ? linkTo({ room }) : "#";
  $("#back").className = thread ? "" : "narrow";
  $("#messages").replaceChildren();
  $("#live").replaceChildren(...live.rows(place()));
  resetComposer();
  $(room ? "#text" : "#filter").focus();
  refresh();
}

const showPages = (list, count) => () => {
  shownPages[list] = count(shownPages[list]);
  refresh();
};

$("#login").hidden = Boolean(user);
if (user) {
  $("#list").hidden = false;
  $("#filter").onchange = showPages("conversations", () => 1);
  $("#more").onclick = showPages("conversations", (count) => count + 1);
  $("#earlier").onclick = showPages("messages", (count) => count + 1);
  $("#mute").onclick = attempt(() =>
    call("mute", { room: place().room, muted: $("#mute").ariaPressed !== "true" }),
  );
  $("#leave").onclick = attempt(() => confirm("Leave for good?") && call("leave", { room: place().room }));
  document.onvisibilitychange = refresh;
  window.onhashchange = navigate;
  navigate();
  follow(handle, (error) => {
    $("#status").textContent = `Reconnecting… (${error.message})`;
  });
}
