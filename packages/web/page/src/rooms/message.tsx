import type { Message, Preview } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { route } from "../state/route.js";
import { bytes } from "../text/format.js";
import { visible } from "../text/visible.js";
import { Link } from "../ui/link.js";
import { Avatar, Name } from "../ui/name.js";
import { Time } from "../ui/time.js";

export function MessageView({ message }: { message: Message }): VNode {
  const { seq, epochMs, kind, sender, deleted, silent, replacesSeq, editedSeq, body } = message;
  const { parentSeq, reactsToSeq, mentions } = message;
  const erased = deleted && sender === "";
  return (
    <article class="entry post" data-entry tabIndex={-1}>
      {/* The space keeps a sender from being drawn as a person of the board. */}
      <Avatar id={` ${sender}`} name={sender} />
      <div class="post-head">
        {!erased && (
          <span class="author">
            <Name>{sender}</Name>
          </span>
        )}
        <span class="to">kind {kind}</span>
        {replacesSeq > 0 && <SeqLink label="edit of" seq={replacesSeq} />}
        {parentSeq > 0 && <SeqLink label="reply to" seq={parentSeq} />}
        {reactsToSeq > 0 && <SeqLink label="reaction to" seq={reactsToSeq} />}
        {silent && !replacesSeq && !reactsToSeq && <span class="tag">silent</span>}
        {mentions[0] !== undefined && (
          <span class="to">
            mentions <Name>{mentions[0]}</Name>
            {mentions.length > 1 && ` and ${mentions.length - 1} more`}
          </span>
        )}
        {editedSeq > 0 && <SeqLink label="edited in" seq={editedSeq} />}
        {(body.binary || body.cut) && (
          <span class="tag">{`${body.binary ? "binary" : "the start of"} ${bytes(body.size)}`}</span>
        )}
        <span class="permalink">
          <span class="seq">#{seq}</span> <Time ms={epochMs} />
        </span>
      </div>
      <div class="post-body">
        {deleted ? (
          <p class="absent">This message was {erased ? "erased" : "deleted"}.</p>
        ) : (
          <Bytes preview={body} />
        )}
      </div>
    </article>
  );
}

export function Bytes({ preview: { start, binary, cut, size } }: { preview: Preview }): VNode {
  if (size === 0) return <p class="absent">An empty body.</p>;
  return (
    <p class={binary ? "hex" : "as-typed"} dir="auto">
      {visible(start)}
      {cut && " …"}
    </p>
  );
}

/** Leads to the page of history that has this message first. */
function SeqLink({ label, seq }: { label: string; seq: number }): VNode {
  return (
    <Link to={{ ...route.value, before: String(seq + 1) }} class="tag cool">
      {label} #{seq}
    </Link>
  );
}
