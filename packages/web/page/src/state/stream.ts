import type { Follow, Frame } from "@postroom/web/protocol/stream";
import { SERVER_AWAY } from "./api.js";

const [PAUSE_MS_MIN, PAUSE_MS_MAX] = [200, 2000];
/** Until the server has said how long it may be silent. */
const FIRST_SILENCE_MS = 30_000;

/** Follows a session, and connects again whenever the stream ends. Each end is reported as a `problem` frame. */
export class Stream {
  readonly #request: Follow;
  readonly #onFrame: (frame: Frame) => void;
  #socket: WebSocket | undefined;
  #timer = 0;
  #pauseMs = PAUSE_MS_MIN;
  #silenceMs = FIRST_SILENCE_MS;

  constructor(request: Follow, onFrame: (frame: Frame) => void) {
    this.#request = request;
    this.#onFrame = onFrame;
  }

  /** Replaces the socket, if there is one. */
  open(): void {
    this.close();
    const socket = new WebSocket(new URL("api/follow", location.href.replace(/^http/, "ws")));
    this.#socket = socket;
    socket.onopen = () => socket.send(JSON.stringify(this.#request));
    socket.onclose = () => this.#lose();
    socket.onmessage = ({ data }) => {
      socket.send("ack");
      this.#take(JSON.parse(data));
    };
    this.#after(this.#silenceMs, () => this.#lose());
  }

  close(): void {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onclose = null;
    this.#socket.close();
  }

  #take(frame: Frame): void {
    if (frame.type === "start") this.#silenceMs = frame.limits.silenceMs;
    if (frame.type === "fleet") this.#pauseMs = PAUSE_MS_MIN;
    if (frame.type !== "problem") this.#after(this.#silenceMs, () => this.#lose());
    else {
      this.close();
      // Any other problem needs the person to do something, and that opens a new stream.
      if (frame.problem.kind === "away") this.#after(this.#pauseMs, () => this.open());
      this.#pauseMs = Math.min(this.#pauseMs * 2, PAUSE_MS_MAX);
    }
    this.#onFrame(frame);
  }

  #lose(): void {
    this.#take({ type: "problem", problem: SERVER_AWAY });
  }

  #after(ms: number, step: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(step, ms);
  }
}
