import { hash } from "node:crypto";
import type { BoardConf } from "../conf.js";
import type { PostInput } from "../session/commands.js";

const DIGEST_CHARS = 8;
const utf8 = new TextEncoder();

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

/** A name that is cut ends in a digest of the whole, so that equal names stay equal and others stay apart. */
function shortName(name: string, bytesMax: number): string {
  if (Buffer.byteLength(name) <= bytesMax) return name;
  const mark = `~${hash("sha256", name).slice(0, DIGEST_CHARS)}`.slice(0, bytesMax);
  return startOf(name, bytesMax - mark.length) + mark;
}

/** As many whole characters as fit. */
function startOf(text: string, bytesMax: number): string {
  if (Buffer.byteLength(text) <= bytesMax) return text;
  const kept = Buffer.alloc(bytesMax);
  // A slice of the string would keep all of it in memory.
  return kept.toString("utf8", 0, utf8.encodeInto(text, kept).written);
}
