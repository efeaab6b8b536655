import { randomBytes } from "node:crypto";
import { BadLine, LineSplitter, LineTooLong } from "@postroom/server/line-splitter";
import type { Call } from "@postroom/server/rpc/handlers";
import { limitReached, Refusal } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import type { BoardEvent } from "../model/agents/events.js";
import { mintedItsThread, type Post } from "../model/post.js";
import { encode } from "../record/codec.js";
import type { Entry } from "../record/record.js";
import { checkPaneId } from "../session/agent-commands.js";
import { longestClaimMs, subjectIn } from "../session/claim-commands.js";
import { checkFields, checkPost } from "../session/commands.js";
import { ImportedTasks } from "./imported-tasks.js";
import { type Content, type Line, parseLine } from "./lines.js";

/** How much text is parsed in one turn. */
const TURN_BYTES = 64 * 1024;
/** JSON takes up to this many bytes for one byte of text. */
const ESCAPE_BYTES = 6;
/** More than a line has beside its text, in fields of field_bytes_max and in bytes of names and numbers. */
const LINE_FIELDS = 32;
const LINE_OVERHEAD_BYTES = 16_384;
/** A post for "all" lists the panes that it reached. Their ids may take this much on average. */
const REACHED_PANE_BYTES = 128;
/** Reads step through ordinals one by one, so a file may pass over only this many after its first post. */
const SKIPPED_ORDINALS_MAX = 1_000_000;
const LIMIT_ROWS = { pane: "roster_max", agent: "agents_max", claim: "claims_max" } as const;

type Standing = Extract<Content, { type: keyof typeof LIMIT_ROWS }>;

/** A whole and sound file, as the entries of a record. */
export interface ImportedFile {
  readonly entries: readonly Entry[];
  readonly head: number;
  readonly posts: number;
}

/** About the most memory that an import takes: a full record, and an unfinished line. */
export function importBytes(conf: BoardConf): number {
  return conf.retention_bytes_max + lineBytesMax(conf);
}

export function tooLargeForRecord({ retention_bytes_max: limit }: BoardConf): Refusal {
  return limitReached("retention_bytes_max", limit, "the session does not fit in a record");
}

/** Reads a session's file to its end. A refusal names the line. */
export async function readImport(
  conf: BoardConf,
  valueBytesMax: number,
  chunks: AsyncIterable<Uint8Array>,
  call: Pick<Call, "turn">,
): Promise<ImportedFile> {
  const lines = new LineSplitter(lineBytesMax(conf));
  const assembly = new Assembly(conf, valueBytesMax);
  const take = (texts: Iterable<string>, isLast = false): void => {
    try {
      for (const text of texts) assembly.add(parseLine(text));
      if (isLast) assembly.checkEnded();
    } catch (error) {
      const { reason, detail, metadata } = refusalFor(conf, error);
      throw new Refusal(reason, `line ${lines.number}: ${detail}`, { ...metadata, line: lines.number });
    }
  };
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += TURN_BYTES) {
      await call.turn("bulk");
      take(lines.push(chunk.subarray(at, at + TURN_BYTES)));
    }
  }
  take(lines.finish(), true);
  return assembly;
}

function lineBytesMax(conf: BoardConf): number {
  const fields = ESCAPE_BYTES * (conf.text_bytes_max + LINE_FIELDS * conf.field_bytes_max);
  return (
    Math.max(
      fields + 2 * conf.files_bytes_max,
      conf.plan_bytes_max + ESCAPE_BYTES * 2 * conf.field_bytes_max,
    ) +
    2 * conf.agents_max * REACHED_PANE_BYTES +
    LINE_OVERHEAD_BYTES
  );
}

function refusalFor({ text_bytes_max: limit }: BoardConf, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof BadLine) return new Refusal("INVALID_FIELD", error.message, { field: "chunk" });
  if (!(error instanceof LineTooLong)) throw error;
  const metadata = { row: "text_bytes_max", limit };
  return new Refusal(
    "TEXT_TOO_LARGE",
    `the line is too long for any post; text_bytes_max is ${limit}`,
    metadata,
  );
}

/** Holds each line to the limits that its RPC has, and to the lines before it. */
class Assembly implements ImportedFile {
  readonly #conf: BoardConf;
  readonly #valueBytesMax: number;
  readonly #id = randomBytes(6).toString("base64url");
  readonly #standingKeys = new Set<string>();
  readonly #tasks: ImportedTasks;
  readonly #counts = { pane: 0, agent: 0, claim: 0 };
  #stage: "empty" | "open" | "ended" = "empty";
  #firstOrdinal = 0;
  #lastOrdinal = 0;
  #lastEvent = 0;
  #bytes = 0;
  readonly entries: Entry[] = [];
  head = 0;
  posts = 0;

  constructor(conf: BoardConf, valueBytesMax: number) {
    this.#conf = conf;
    this.#valueBytesMax = valueBytesMax;
    this.#tasks = new ImportedTasks(conf);
  }

  add(line: Line): void {
    if (this.#stage === "ended") throw new BadLine('nothing may follow the line of type "end"');
    if ((this.#stage === "empty") !== (line.type === "session"))
      throw new BadLine('the first line, and no other, must be of type "session"');
    this.#stage = line.type === "end" ? "ended" : "open";
    if (line.type === "session") this.head = line.head;
    else if (line.type === "post") this.#addPost(line.post);
    else if (line.type === "event") this.#addEvent(line.event);
    else if (line.type === "task-set" || line.type === "task")
      this.#store(this.#tasks.checked(line), this.head);
    else if (line.type !== "end") this.#addStanding(line);
    else this.#checkTotals(line.posts);
  }

  checkEnded(): void {
    if (this.#stage === "empty") throw new BadLine("the file is empty");
    if (this.#stage === "open") throw new BadLine('the file is cut short: it has no line of type "end"');
  }

  #checkTotals(posts: number): void {
    if (posts !== this.posts) throw new BadLine(`it counts ${posts} posts, but the file has ${this.posts}`);
    if (posts > 0 && this.head - this.#firstOrdinal - posts >= SKIPPED_ORDINALS_MAX)
      throw new BadLine(`more than ${SKIPPED_ORDINALS_MAX} ordinals after the first post have no post`);
  }

  #addPost(post: Post): void {
    const { ordinal, root, threadId } = post;
    checkPost(this.#conf, post);
    if (ordinal <= this.#lastOrdinal) throw new BadLine(`post ${ordinal} follows post ${this.#lastOrdinal}`);
    if (ordinal > this.head) throw new BadLine(`post ${ordinal} is past the session's head, ${this.head}`);
    if (root ? threadId !== "" && !mintedItsThread(post) : threadId === "")
      throw new BadLine("root does not agree with thread_id and pane_id");
    this.#store({ type: "post", post }, ordinal);
    this.#firstOrdinal ||= ordinal;
    this.#lastOrdinal = ordinal;
    this.posts++;
  }

  /** Events are numbered anew, since the record finds them by their having no gaps. */
  #addEvent(event: BoardEvent): void {
    checkPaneId(this.#conf, event.paneId);
    checkFields(this.#conf, { persona: event.persona });
    this.#store({ type: "event", event: { ...event, number: ++this.#lastEvent } }, this.head);
  }

  #addStanding(line: Standing): void {
    const row = LIMIT_ROWS[line.type];
    if (++this.#counts[line.type] > this.#conf[row])
      throw limitReached(row, this.#conf[row], `there is no room for another ${line.type}`);
    const { key } = this.#store(this.#checked(line), this.head);
    if (this.#standingKeys.has(key)) throw new BadLine(`an earlier line has this ${line.type}`);
    this.#standingKeys.add(key);
  }

  /** A claim is cut down to the longest that could be granted now. */
  #checked(line: Standing): Content {
    const conf = this.#conf;
    const { paneId, persona } =
      line.type === "pane" ? line.pane : line.type === "agent" ? line.agent : line.claim;
    checkPaneId(conf, paneId);
    checkFields(conf, { persona });
    if (line.type === "agent" && line.agent.readOrdinal > this.head)
      throw new BadLine(`read_ordinal is past the session's head, ${this.head}`);
    // A note that was taken from a post can be longer than a field, though not than a text.
    if (line.type === "agent" && Buffer.byteLength(line.agent.note) > conf.text_bytes_max)
      checkFields(conf, { note: line.agent.note });
    if (line.type !== "claim") return line;
    const subject = subjectIn(conf, line.claim);
    const expiresMs = Math.min(line.claim.expiresMs, Date.now() + longestClaimMs(conf));
    return { type: "claim", claim: { ...line.claim, ...subject, expiresMs } };
  }

  #store(effect: Content, head: number): Entry {
    const entry = encode({ effect, head, intake: undefined }, this.#id);
    const size = entry.value.length;
    this.#bytes += size;
    if (this.#bytes > this.#conf.retention_bytes_max) throw tooLargeForRecord(this.#conf);
    if (size > this.#valueBytesMax)
      throw new BadLine(`it takes ${size} bytes, and the store takes ${this.#valueBytesMax} at most`);
    this.entries.push(entry);
    return entry;
  }
}
