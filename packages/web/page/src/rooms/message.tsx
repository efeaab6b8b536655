import type { Message, View } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { bytes, counted, number } from "../text/format.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name } from "../ui/name.js";
import { Time } from "../ui/time.js";
import { BodyView } from "./body.js";
import { partsOf, within } from "./links.js";

interface Props {
  room: string;
  view: View;
  message: Message;
  marked: boolean;
  withKind: boolean;
}

export function MessageView({ room, view, message, marked, withKind }: Props): VNode {
  const { seq, epochMs, kind, sender, deleted, silent, replacesSeq, editedSeq, body } = message;
  const { parentSeq, reactsToSeq, mentions, reactions } = message;
  const erased = deleted && sender === "";
  const replyCount = view.parentSeq ? 0 : message.replyCount;
  return (
    <article
      class={`entry post message${view.parentSeq && parentSeq ? " in-thread" : ""}`}
      data-entry
      data-seq={seq}
      aria-current={marked ? "true" : undefined}
      tabIndex={-1}
    >
      {/* The space keeps a sender from being drawn as a person of the board. */}
      {erased ? <span class="avatar nobody" /> : <Avatar id={` ${sender}`} name={sender} />}
      <div class="post-head">
        {!erased && (
          <span class="author">
            <Name>{sender}</Name>
          </span>
        )}
        {withKind && <span class="to">kind {kind}</span>}
        {replacesSeq > 0 && <LogLink label="edit of" seq={replacesSeq} />}
        {view.log && parentSeq > 0 && <LogLink label="reply to" seq={parentSeq} />}
        {reactsToSeq > 0 && <LogLink label="reaction to" seq={reactsToSeq} />}
        {silent && !replacesSeq && !reactsToSeq && <span class="tag">silent</span>}
        {editedSeq > 0 && <LogLink label="edited in" seq={editedSeq} />}
        {body.form === "binary" && <span class="tag">binary {bytes(body.size)}</span>}
        <Link to={within({ ...partsOf(view), seq: String(seq) })} class="permalink">
          <span class="seq">#{seq}</span> <Time ms={epochMs} />
        </Link>
      </div>
      <div class="post-body">
        {deleted ? (
          <p class="absent">This message was {erased ? "erased" : "deleted"}.</p>
        ) : (
          <BodyView body={body} source={{ room, seq: (!view.log && editedSeq) || seq }} />
        )}
      </div>
      {(mentions.length > 0 || reactions.length > 0 || replyCount > 0) && (
        <div class="message-foot">
          {reactions.map(({ text, count }) => (
            <span key={text} class="reaction">
              <Name>{text}</Name> <span class="fine">{number(count)}</span>
            </span>
          ))}
          {replyCount > 0 && (
            <Link to={within({ parent: String(seq) })} class="text-button">
              <Icon name="reply" />
              {counted(replyCount, "reply", "replies")}
            </Link>
          )}
          {mentions.length > 0 && <Mentions names={mentions} />}
        </div>
      )}
    </article>
  );
}

function Mentions({ names }: { names: readonly string[] }): VNode {
  const [all, setAll] = useState(false);
  return (
    <span class="fine">
      mentions{" "}
      {names
        .slice(0, all ? undefined : 1)
        .map((name, at) => [at > 0 && ", ", <Name key={name}>{name}</Name>])}{" "}
      {!all && names.length > 1 && (
        <button type="button" class="text-button" onClick={() => setAll(true)}>
          and {names.length - 1} more
        </button>
      )}
    </span>
  );
}

function LogLink({ label, seq }: { label: string; seq: number }): VNode {
  return (
    <Link to={within({ log: "1", seq: String(seq) })} class="tag cool">
      {label} #{seq}
    </Link>
  );
}
