import type { DescMessage } from "@bufbuild/protobuf";
import type { Grant } from "../access/grant.js";
import type { ServerConf } from "../rows.js";
import { traceStep } from "../tracing.js";
import type { Capacity } from "./capacity.js";
import type { Lane, Ticket } from "./fair-queue.js";
import { Frame } from "./frame.js";
import type { BuildDraft, Call, Reply } from "./handlers.js";
import type { Holding } from "./memory-pool.js";
import type { WireCall } from "./wire-call.js";

/** The size that a stream's frames start at. All of the default streams_max can stall on one of these. */
const FIRST_FRAME_BYTES = 4 * 1024;
/** A frame is at most this share of what its reader has taken since it last stalled. */
const GROWTH_SHARE = 1 / 8;
/** Frames shrink as unread ones pile up, and are back at the first size at this share of send_bytes_max. */
const ROOMY_SHARE = 1 / 4;
const HEADROOM_SHARE = 1 / 16;

/** A call as its handler sees it. It takes the call's time and memory from what all calls share. */
export class PacedCall implements Call {
  readonly grant: Grant;
  /** The group of this call's tickets, unless the handler names another. */
  group = "";
  readonly #wire: WireCall;
  readonly #output: DescMessage;
  readonly #capacity: Capacity;
  readonly #conf: ServerConf;
  readonly #working: Holding[] = [];
  #takenBytes = 0;

  constructor(wire: WireCall, output: DescMessage, grant: Grant, capacity: Capacity, conf: ServerConf) {
    this.grant = grant;
    this.#wire = wire;
    this.#output = output;
    this.#capacity = capacity;
    this.#conf = conf;
  }

  get signal(): AbortSignal {
    return this.#wire.signal;
  }

  readonly fail = (error: Error): void => this.#wire.stop(error);

  silentMs(): number {
    return this.#wire.silentMs();
  }

  send(reply: Reply<DescMessage>): Promise<void> {
    return this.#wire.write(this.#encode(reply));
  }

  async turn(lane: Lane, group = this.group): Promise<void> {
    await this.#capacity.turns.next({ lane, group });
    this.#wire.throwIfStopped();
  }

  async page(build: () => Reply<DescMessage> | Promise<Reply<DescMessage>>): Promise<Frame> {
    let page: Frame | undefined;
    await this.turn("prompt");
    await this.#build(
      { lane: "prompt", group: this.group },
      async () => ({ reply: await traceStep("read page", build) }),
      (frame) => {
        page = frame;
      },
    );
    return page as Frame;
  }

  async sendNext(lane: Lane, build: BuildDraft<DescMessage>, group = this.group): Promise<void> {
    let written: Promise<void> | undefined;
    let startedMs = 0;
    await this.#build({ lane, group }, build, (frame) => {
      this.#takenBytes += frame.bytes.length;
      startedMs = performance.now();
      written = this.#wire.write(frame);
      // The write is awaited below. This keeps a failure before then from being an unhandled rejection.
      written.catch(ignore);
    });
    if (!written) return;
    await written;
    if (performance.now() - startedMs > this.#conf.stall_ms) this.#takenBytes = 0;
  }

  async roomToSend(bytes: number): Promise<void> {
    const { pool } = this.#capacity.unread;
    if (pool.fits(bytes, "prompt")) return;
    const holding = { bytes };
    await pool.wait(holding, { lane: "prompt", group: this.group }, this.signal);
    pool.release(holding);
  }

  async hold(bytes: number): Promise<() => void> {
    const { working } = this.#capacity;
    const holding = { bytes, holder: this.#wire };
    this.#working.push(holding);
    if (working.fits(bytes, "prompt")) working.add(holding);
    else await working.wait(holding, { lane: "bulk", group: this.group }, this.signal);
    return () => working.release(holding);
  }

  /** Gives back what the handler still holds. */
  close(): void {
    for (const holding of this.#working) this.#capacity.working.release(holding);
  }

  /**
   * A frame's size is known only once it is built. So it is built first, and one that may not be held now
   * is dropped, waits for that much memory, and is built again. A small one thus never waits for memory.
   */
  async #build(ticket: Ticket, build: BuildDraft<DescMessage>, use: (frame: Frame) => void): Promise<void> {
    const { building, unread } = this.#capacity;
    let pool = building[ticket.lane];
    for (let bytes = this.#conf.page_bytes_max; bytes > 0; pool = unread.pool) {
      const holding = { bytes };
      const reserved = pool === unread.pool;
      try {
        if (!reserved && pool.fits(bytes, ticket.lane)) pool.add(holding);
        else {
          await pool.wait(holding, ticket, this.signal);
          await this.turn(ticket.lane, ticket.group);
        }
        bytes = await this.#buildOnce(build, use, reserved ? undefined : ticket.lane);
      } finally {
        pool.release(holding);
      }
    }
  }

  /** Gives the size of a frame that had to be dropped, or 0. With no lane, its memory is already reserved. */
  async #buildOnce(
    build: BuildDraft<DescMessage>,
    use: (frame: Frame) => void,
    lane?: Lane,
  ): Promise<number> {
    const draft = await build(this.#frameBytesMax());
    const frame = draft?.reply && this.#encode(draft.reply);
    if (frame && lane && !this.#capacity.unread.fits(frame, lane)) return frame.bytes.length;
    draft?.advance?.();
    if (frame) use(frame);
    return 0;
  }

  #frameBytesMax(): number {
    const { page_bytes_max, send_bytes_max } = this.#conf;
    const headroom = send_bytes_max * ROOMY_SHARE - this.#capacity.unread.pool.usedBytes;
    const grown = Math.min(this.#takenBytes * GROWTH_SHARE, headroom * HEADROOM_SHARE);
    return Math.min(page_bytes_max, Math.max(FIRST_FRAME_BYTES, Math.floor(grown)));
  }

  #encode(reply: Reply<DescMessage>): Frame {
    return reply instanceof Frame ? reply : Frame.encode(this.#output, reply);
  }
}

function ignore(): void {}
