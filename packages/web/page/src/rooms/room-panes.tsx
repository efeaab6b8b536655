import type { Member, Message, Page, Room } from "@postroom/web/protocol";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { call } from "../state/api.js";
import { route } from "../state/route.js";
import { usePolled } from "../state/use-polled.js";
import { bytes, counted, number, sentence } from "../text/format.js";
import { visible } from "../text/visible.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name, Time } from "../ui/name.js";
import { Empty } from "../ui/notice.js";
import { scrollerOf, useReading } from "../ui/reading.js";
import { Meter, shareOf } from "./meter.js";

const MEMBERS_SHOWN = 200;

export function RoomPanes({ name, beforeSeq }: { name: string; beforeSeq: number }): VNode {
  const { value, problem } = usePolled("", (signal) => call("room", { room: name, beforeSeq }, signal));
  return (
    <>
      <section class="pane history" aria-labelledby="history-title">
        <div class="pane-head">
          <Link to={{ ...route.value, room: "", before: "" }} class="icon-button narrow-only">
            <Icon name="back" />
            <span class="unseen">All rooms</span>
          </Link>
          <h2 id="history-title">
            <Name>{name}</Name>
          </h2>
          {value?.room.closed && <span class="tag">closed</span>}
          <span class="fine aside">Read-only, newest first</span>
        </div>
        {value && <History messages={value.messages} atEnd={beforeSeq === 0} />}
        {!value && problem && (
          <Empty icon="alert" title="This room cannot be shown">
            <p>{sentence(visible(problem.message))}</p>
          </Empty>
        )}
      </section>
      {value && <Details room={value.room} members={value.members} />}
    </>
  );
}

function History({ messages, atEnd }: { messages: Page<Message>; atEnd: boolean }): VNode {
  const list = useRef<HTMLDivElement>(null);
  const isReading = useReading(list);
  const shown = useRef(messages);
  const [, redraw] = useState({});
  if (!isReading()) shown.current = messages;
  // A message that was deleted meanwhile is not held back.
  const fresh = new Map(messages.items.map((message) => [message.seq, message]));
  const items = shown.current.items.map((message) => fresh.get(message.seq) ?? message);
  const waiting = (messages.items[0]?.seq ?? 0) - (items[0]?.seq ?? 0);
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
        {items.length === 0 && <Empty icon="tray" title="No messages yet" />}
        <div class="older">
          {!atEnd && (
            <Link to={{ ...route.value, before: "" }} class="button">
              Newest messages
            </Link>
          )}
          {shown.current.more && (
            <Link to={{ ...route.value, before: String(items.at(-1)?.seq) }} class="button">
              Older messages
            </Link>
          )}
        </div>
      </div>
    </>
  );
}

function MessageView({ message }: { message: Message }): VNode {
  const { seq, epochMs, kind, sender, deleted, size, preview, binary, cut } = message;
  return (
    <article class="entry post" data-entry tabIndex={-1}>
      <Avatar id={` ${sender}`} name={sender} />
      <div class="post-head">
        <span class="author">
          <Name>{sender}</Name>
        </span>
        <span class="to">kind {kind}</span>
        {(binary || cut) && <span class="tag">{`${binary ? "binary" : "the start of"} ${bytes(size)}`}</span>}
        <span class="permalink">
          <span class="ordinal">#{seq}</span> <Time ms={epochMs} />
        </span>
      </div>
      {deleted || size === 0 ? (
        <p class="post-body absent">{deleted ? "This message was deleted." : "An empty body."}</p>
      ) : (
        <p class={binary ? "post-body hex" : "post-body as-typed"} dir="auto">
          {visible(preview)}
          {cut && " …"}
        </p>
      )}
    </article>
  );
}

function Details({ room, members }: { room: Room; members: Page<Member> }): VNode {
  const furthestFirst = members.items.toSorted(
    (a, b) => a.deliveredSeq - b.deliveredSeq || b.unread - a.unread,
  );
  const budgets = [
    ["Messages", room.messages, number],
    ["Bodies", room.bytes, bytes],
  ] as const;
  return (
    <section class="pane details" aria-labelledby="details-title">
      <div class="pane-head">
        <h2 id="details-title">Budgets and members</h2>
      </div>
      <div class="pane-body" tabIndex={0}>
        {budgets.map(([label, budget, show]) => (
          <p key={label} class="budget">
            {label}
            <span class="fine">
              {show(budget.used)} of {show(budget.max)}
            </span>
            <Meter share={shareOf(budget)} />
          </p>
        ))}
        {members.items.length === 0 ? (
          <p class="fine">Nobody has joined this room.</p>
        ) : (
          <table class="members">
            <thead>
              <tr>
                <th>Member</th>
                <th title="Messages that it has not acknowledged as delivered">Behind</th>
                <th>Unread</th>
              </tr>
            </thead>
            <tbody>
              {furthestFirst.slice(0, MEMBERS_SHOWN).map(({ member, deliveredSeq, unread }) => (
                <tr key={member}>
                  <td>
                    <Name>{member}</Name>
                  </td>
                  <Count value={room.headSeq - deliveredSeq} />
                  <Count value={unread} />
                </tr>
              ))}
            </tbody>
          </table>
        )}
        {(members.more || members.items.length > MEMBERS_SHOWN) && (
          <p class="fine">
            These are furthest behind among {members.more && "the first "}
            {counted(members.items.length, "member")}.
          </p>
        )}
      </div>
    </section>
  );
}

function Count({ value }: { value: number }): VNode {
  return <td class={value === 0 ? "none" : undefined}>{number(value)}</td>;
}
