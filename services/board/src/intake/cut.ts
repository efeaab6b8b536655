import type { BoardConf } from "../conf.js";
import { shortName, startOf } from "../model/cut.js";
import type { PostInput } from "../session/commands.js";

/** A publisher on NATS hears no refusal, so what is too long is kept up to its limit, and marked. */
export function cutToLimits(conf: BoardConf, post: PostInput): PostInput {
  const text = startOf(post.text, conf.text_bytes_max);
  const name = (value: string): string => shortName(value, conf.field_bytes_max);
  return {
    ...post,
    text,
    cutBytes: Buffer.byteLength(post.text.slice(text.length)),
    paneId: name(post.paneId),
    persona: name(post.persona),
    kind: name(post.kind),
    threadId: name(post.threadId),
    toPaneId: name(post.toPaneId),
    toPersona: name(post.toPersona),
  };
}
