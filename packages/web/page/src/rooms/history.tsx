import type { Page } from "@postroom/web/protocol/common";
import type { Message, Room } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { route } from "../state/route.js";
import { counted } from "../text/format.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Empty } from "../ui/notice.js";
import { scrollerOf, useReading } from "../ui/reading.js";
import { MessageView } from "./message.js";

interface Props {
  room: Room;
  messages: Page<Message>;
  /** These are the room's newest messages. */
  atEnd: boolean;
}

/** One page of a room's messages. While someone reads, new ones wait behind a button. */
export function History({ room, messages, atEnd }: Props): VNode {
  const list = useRef<HTMLDivElement>(null);
  const isReading = useReading(list);
  const shown = useRef(messages);
  const [, redraw] = useState({});
  if (!isReading()) shown.current = messages;
  // Trims and destroys are not held back, nor are the deletes of messages that the latest answer still includes.
  const fresh = new Map(messages.items.map((message) => [message.seq, message]));
  const items = shown.current.items
    .filter(({ seq }) => seq >= room.firstSeq)
    .map((message) => fresh.get(message.seq) ?? message);
  const waiting =
    (messages.items[0]?.seq ?? 0) - Math.max(shown.current.items[0]?.seq ?? 0, room.firstSeq - 1);
  const oldestSeq = items.at(-1)?.seq ?? 0;
  const hasOlder = shown.current.more && oldestSeq > room.firstSeq;
  const showNewest = (): void => {
    shown.current = messages;
    scrollerOf(list.current)?.scrollTo(0, 0);
    redraw({});
  };
  return (
    <>
      <div class="newest-anchor">
        {waiting > 0 && (
          <button type="button" class="newest" onClick={showNewest}>
            <Icon name="up" />
            {counted(waiting, "new message")}
          </button>
        )}
      </div>
      <div class="pane-body" tabIndex={0}>
        <div class="entries" ref={list}>
          {items.map((message) => (
            <MessageView key={message.seq} message={message} />
          ))}
        </div>
        {room.headSeq < room.firstSeq && !room.trimmed && <Empty icon="tray" title="No messages yet" />}
        {room.firstSeq > 1 && !hasOlder && (
          <p class="fine accounting">
            The messages up to #{room.firstSeq - 1} were{" "}
            {room.trimmed ? "trimmed" : "destroyed with an earlier room of this name, or trimmed"}.
          </p>
        )}
        <div class="older">
          {!atEnd && (
            <Link to={{ ...route.value, before: "" }} class="button">
              Newest messages
            </Link>
          )}
          {hasOlder && (
            <Link to={{ ...route.value, before: String(oldestSeq) }} class="button">
              Older messages
            </Link>
          )}
        </div>
      </div>
    </>
  );
}
