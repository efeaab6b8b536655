// How a conversation and a message look.

import { call, user } from "./api.js";
import { button, h } from "./dom.js";
import { linkTo } from "./place.js";

const OFFERED_REACTIONS = ["👍", "❤️"];
const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const titleOf = (title) => title?.trim() || "Untitled";
const textOf = ({ deleted, text }) => (deleted ? "(deleted)" : text.trim() || "(empty)");

export function conversationRow(conversation, openRoom) {
  const { room, title, badge, mentionCount, muted, last } = conversation;
  const link = h(
    "a",
    { id: `open/${room}`, href: linkTo({ room }), ariaCurrent: String(room === openRoom) },
    h("b", { dir: "auto" }, titleOf(title)),
    muted && h("small", {}, "muted"),
    badge > 0 &&
      h(
        "span",
        { className: muted && !mentionCount ? "badge muted" : "badge" },
        `${mentionCount ? "@ " : ""}${badge}`,
      ),
    h(
      "p",
      { className: "quiet" },
      last ? `${last.sender}: ${textOf(last).slice(0, 200)}` : "No messages yet",
    ),
  );
  return h("li", { id: `room/${room}` }, link);
}

export function messageRow(message, { room, thread }, edit) {
  const { seq, sender, epochMs, deleted, editedSeq, mentions, replyCount } = message;
  const id = `${room}/${seq}`;
  const own = sender === user && !deleted;
  const replies = replyCount ? `${replyCount} ${replyCount === 1 ? "reply" : "replies"}` : "Reply";
  const actions = [
    ...(deleted ? [] : reactionButtons(message, room, id)),
    !thread &&
      h(
        "a",
        { id: `thread/${id}`, href: linkTo({ room, thread: seq }), className: replyCount ? "" : "offer" },
        replies,
      ),
    own && button("Edit", () => edit(message), { id: `edit/${id}`, className: "offer" }),
    own && button("Delete", () => call("remove", { room, seq }), { id: `delete/${id}`, className: "offer" }),
  ];
  return h(
    "li",
    { id: `message/${id}`, className: mentions.includes(user) ? "mentioned" : seq === thread ? "first" : "" },
    h("bdi", {}, sender),
    h("small", {}, CLOCK.format(epochMs), editedSeq > 0 && !deleted && " · edited"),
    h("p", { dir: "auto", className: deleted ? "quiet" : "" }, textOf(message)),
    h("div", { className: "actions" }, ...actions),
  );
}

function reactionButtons({ seq, reactions }, room, id) {
  const unused = OFFERED_REACTIONS.filter((text) => !reactions.some((given) => given.text === text));
  return [...reactions, ...unused.map((text) => ({ text }))].map(({ text, count, ownSeq }) =>
    button(
      count ? `${text} ${count}` : text,
      () =>
        ownSeq ? call("remove", { room, seq: ownSeq }) : call("react", { room, reactsToSeq: seq, text }),
      {
        id: `react/${id}/${text}`,
        value: ownSeq ?? 0,
        ariaPressed: String(ownSeq > 0),
        className: count ? "" : "offer",
      },
    ),
  );
}
