import type { Message, MessagePage, Room } from "@postroom/web/protocol/rooms";
import type { Ref, VNode } from "preact";
import { Link } from "../ui/link.js";
import { Empty } from "../ui/notice.js";
import { fullMoment } from "../ui/time.js";
import { type PlaceParts, partsOf, type Target, within } from "./links.js";
import { MessageView } from "./message.js";

interface Props {
  page: MessagePage;
  target: Target;
}

/** A thread runs from its first message down. The timeline and the log have their newest at the top. */
export function Messages({ page, target, list }: Props & { list: Ref<HTMLDivElement> }): VNode {
  const { room, place, messages, hasOlder, hasNewer } = page;
  const markedSeq = target.markedSeq || dated({ page, target })?.seq;
  const root = messages[0]?.seq === place.parentSeq ? messages[0] : undefined;
  const rest = root ? messages.slice(1) : messages;
  const withKind = place.log || messages.some(({ kind }) => kind !== messages[0]?.kind);
  const draw = (message: Message): VNode => (
    <MessageView
      key={message.seq}
      room={room.name}
      view={place}
      message={message}
      marked={message.seq === markedSeq}
      withKind={withKind}
    />
  );
  const turn = (label: string, to: Partial<PlaceParts>): VNode => (
    <div class="older">
      <Link to={within({ ...partsOf(place), ...to })} class="button">
        {label}
      </Link>
    </div>
  );
  const older = hasOlder && turn("Older messages", { before: String(rest[0]?.seq) });
  const newer = hasNewer && turn("Newer messages", { after: String(rest.at(-1)?.seq) });
  if (place.parentSeq) {
    return (
      <>
        {root ? draw(root) : <p class="no-root">{lackOfRoot(place.parentSeq, room)}</p>}
        {older}
        <div class="entries">{rest.map(draw)}</div>
        {newer}
        {rest.length === 0 && <p class="fine accounting">No replies.</p>}
      </>
    );
  }
  return (
    <>
      {newer}
      <div class="entries" ref={list}>
        {rest.toReversed().map(draw)}
      </div>
      {older}
      {rest.length === 0 && room.messages.used > 0 && !place.log && (
        <Empty icon="tray" title="Nothing in the timeline">
          <p>What is left of this room belongs to messages that are gone. The raw log has it.</p>
        </Empty>
      )}
      {room.messages.used === 0 && rest.length === 0 && !room.trimmed && (
        <Empty icon="tray" title="No messages yet" />
      )}
      {room.firstSeq > 1 && !hasOlder && (
        <p class="fine accounting">
          The messages up to #{room.firstSeq - 1} were {fateOf(room)}.
        </p>
      )}
    </>
  );
}

/** Says why a link could not land where it was meant to. */
export function noteOf({ page, target }: Props): string | undefined {
  const { room } = page;
  const { findSeq = 0, findMs, place } = target.request;
  const askedSeq = Math.max(findSeq, place.parentSeq);
  if (target.unreadable.length > 0) {
    return `The link's “${target.unreadable.join("” and “")}” could not be read, and was left out.`;
  }
  if (askedSeq > room.headSeq) return `This room has no message #${askedSeq}.`;
  if (findSeq > 0 && findSeq < room.firstSeq && findSeq !== place.parentSeq) {
    return `Message #${findSeq} was ${fateOf(room)}.`;
  }
  if (findMs !== undefined && !dated({ page, target }))
    return `Nothing here is from ${fullMoment(findMs)} or later.`;
  return undefined;
}

/** The message that a link to a date leads to. */
function dated({ page, target: { request } }: Props): Message | undefined {
  const { findMs = Infinity } = request;
  return page.messages.find(({ epochMs }) => epochMs >= findMs);
}

function lackOfRoot(seq: number, room: Room): string {
  return seq < room.firstSeq
    ? `This thread's first message was ${fateOf(room)}.`
    : `#${seq} does not begin a thread.`;
}

function fateOf({ trimmed }: Room): string {
  return trimmed ? "trimmed" : "destroyed with an earlier room of this name, or trimmed";
}
