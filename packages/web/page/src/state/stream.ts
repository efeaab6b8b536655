import type { Problem } from "@postroom/web/protocol/common";
import type { Follow, Frame } from "@postroom/web/protocol/stream";
import { allowCalls, call, problemOf } from "./api.js";
import { away, CUT } from "./faults.js";

const [PAUSE_MS_MIN, PAUSE_MS_MAX] = [200, 2000];
/** Until the server has said how long it may be silent. */
const FIRST_SILENCE_MS = 30_000;
const PROBE_MS = 5000;
/** One call of the page may be several to a service. */
const SILENCES_PER_CALL = 4;
const NO_SOCKETS = away(
  "link",
  "the page's server answers calls, but something between it and this browser does not pass WebSockets",
);

/** Follows a session, and connects again whenever the stream ends. Each end is reported as a `problem` frame. */
export class Stream {
  readonly #request: Follow;
  readonly #onFrame: (frame: Frame) => void;
  /** Aborts when the present socket is given up. */
  #attempt = new AbortController();
  #timer = 0;
  #pauseMs = PAUSE_MS_MIN;
  #silenceMs = FIRST_SILENCE_MS;
  #started = false;
  /** The sockets in a row that said nothing though the server answered. One may have met its start. */
  #mute = 0;

  constructor(request: Follow, onFrame: (frame: Frame) => void) {
    this.#request = request;
    this.#onFrame = onFrame;
  }

  /** Replaces the socket, if there is one. */
  open(): void {
    this.close();
    const { signal } = this.#attempt;
    const socket = new WebSocket(new URL("api/follow", location.href.replace(/^http/, "ws")));
    signal.addEventListener("abort", () => socket.close());
    socket.addEventListener("open", () => socket.send(JSON.stringify(this.#request)), { signal });
    socket.addEventListener("close", () => void this.#lose(), { signal });
    socket.onmessage = ({ data }) => {
      socket.send("ack");
      this.#take(JSON.parse(data));
    };
    // A socket outlives its network for a long time, and one to this machine needs none.
    const check = async (): Promise<void> => {
      const problem = await probe();
      if (problem && !signal.aborted) this.#end(problem);
    };
    addEventListener("offline", check, { signal });
    this.#after(this.#silenceMs, () => this.#lose());
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#attempt.abort();
    this.#attempt = new AbortController();
    this.#started = false;
  }

  #take(frame: Frame): void {
    this.#mute = 0;
    if (frame.type === "problem") {
      this.#end(frame.problem);
      return;
    }
    if (frame.type === "start") {
      this.#started = true;
      this.#silenceMs = frame.limits.silenceMs;
      allowCalls(SILENCES_PER_CALL * this.#silenceMs);
    }
    if (frame.type === "fleet") this.#pauseMs = PAUSE_MS_MIN;
    this.#after(this.#silenceMs, () => this.#lose());
    this.#onFrame(frame);
  }

  #end(problem: Problem): void {
    // Nothing is away when a session is deleted: the next stream shows what there is now.
    const passing = this.#started && problem.cause === "changed";
    this.close();
    // Any other problem needs the person to do something, and that opens a new stream.
    if (problem.kind === "away") this.#after(this.#pauseMs, () => this.open());
    this.#pauseMs = Math.min(this.#pauseMs * 2, PAUSE_MS_MAX);
    if (!passing) this.#onFrame({ type: "problem", problem });
  }

  async #lose(): Promise<void> {
    const started = this.#started;
    this.close();
    const { signal } = this.#attempt;
    if (started) this.#onFrame({ type: "problem", problem: CUT });
    const problem = await probe();
    if (signal.aborted) return;
    this.#mute = problem || started ? 0 : this.#mute + 1;
    this.#end(problem ?? (this.#mute > 1 ? NO_SOCKETS : CUT));
  }

  #after(ms: number, step: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(step, ms);
  }
}

/** A browser does not say why a WebSocket failed, but it does for a call to the same path. */
async function probe(): Promise<Problem | undefined> {
  try {
    await call("follow", {}, AbortSignal.timeout(PROBE_MS), "");
    return undefined;
  } catch (error) {
    const problem = problemOf(error);
    return problem.kind === "away" ? problem : away("page", problem.message);
  }
}
