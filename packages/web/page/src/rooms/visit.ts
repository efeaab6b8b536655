import type { Place, Stretch } from "@postroom/web/protocol/rooms";
import { call } from "../state/api.js";
import { go, route } from "../state/route.js";
import { NO_PLACE, type PlaceParts, partsOf, type Target, targetOf, within } from "./links.js";
import type { Sighting, Viewport } from "./viewport.js";

/** A pointer that has moved over the list within this time is taken to follow a reader's eye. */
const POINTER_MS = 6000;
const PARTS = Object.keys(NO_PLACE) as (keyof PlaceParts)[];
let visits = 0;

/**
 * A stay at the place that one link leads to. Every read is of the messages around that place, so all that is shown is
 * as new as the last read. At the newest end it follows the room until someone reads. Scrolling is written to the link.
 */
export class Visit {
  readonly key = String(++visits);
  readonly target: Target;
  /** The newest seq of which the reader knows. */
  seenSeq = 0;
  pointedMs = -Infinity;
  readonly #room: string;
  #link: PlaceParts;
  #place: Place | undefined;
  #shown: Stretch | undefined;
  /** How far the list was scrolled when the link last told the truth. */
  #linkedPx = 0;

  constructor(room: string, link: PlaceParts) {
    this.#room = room;
    this.#link = link;
    this.target = targetOf(link);
  }

  get isCurrent(): boolean {
    const here = route.peek();
    return (
      here.view === "rooms" &&
      here.room === this.#room &&
      PARTS.every((part) => here[part] === this.#link[part])
    );
  }

  async read(viewport: () => Viewport | undefined, signal: AbortSignal): Promise<Stretch> {
    const asked = this.#place;
    const request = asked ? { place: asked } : this.target.request;
    const stretch = await call("roomMessages", { room: this.#room, ...request }, signal);
    this.#place ??= stretch.place;
    const newestSeq = this.#shown?.messages.at(-1)?.seq;
    // Of a busy room, the newest page may have none of the messages that are being read.
    if (follows(stretch.place) && newestSeq && this.#isReading(viewport())) {
      this.#place = { ...stretch.place, seq: newestSeq };
      return call("roomMessages", { room: this.#room, place: this.#place }, signal);
    }
    return stretch;
  }

  /** Called once a read is drawn, with what was in sight before it. */
  settle(stretch: Stretch, viewport: Viewport, before: readonly Sighting[]): void {
    const first = !this.#shown;
    const headSeq = Math.max(stretch.room.headSeq, stretch.messages.at(-1)?.seq ?? 0);
    this.#shown = stretch;
    if (first || follows(stretch.place)) this.seenSeq = headSeq;
    if (first) {
      this.#land(stretch, viewport);
      this.#linkedPx = viewport.scrolledPx;
    } else if (!follows(stretch.place) && before[0] && !viewport.restore(before)) {
      viewport.show(nearest(stretch, before[0].seq, "after"), "center");
    }
  }

  /** Writes where the reader is to the link, if they have moved. */
  save(viewport: Viewport): void {
    const stretch = this.#shown;
    if (!stretch || !this.isCurrent || viewport.scrolledPx === this.#linkedPx) return;
    const [top] = viewport.sightings();
    if (!top) return;
    const { log, parentSeq } = stretch.place;
    const hidden = top.topPx <= -1 ? `.${Math.round(-top.topPx)}` : "";
    const edge = parentSeq ? { after: `${top.seq - 1}${hidden}` } : { before: `${top.seq + 1}${hidden}` };
    const atNewest = !parentSeq && !stretch.hasNewer && viewport.scrolledPx === 0 && !this.#link.seq;
    if (atNewest) this.#place = { log, parentSeq };
    if (!parentSeq) this.seenSeq = Math.max(this.seenSeq, top.seq);
    this.#linkedPx = viewport.scrolledPx;
    this.#link = { ...NO_PLACE, ...partsOf(stretch.place), seq: this.#link.seq, ...(!atNewest && edge) };
    go(within(this.#link), "replace");
  }

  #isReading(viewport: Viewport | undefined): boolean {
    if (!viewport) return false;
    return viewport.scrolledPx > 0 || viewport.inUse || performance.now() - this.pointedMs < POINTER_MS;
  }

  #land(stretch: Stretch, viewport: Viewport): void {
    const { parentSeq, seq } = stretch.place;
    const { side, hiddenPx } = this.target;
    if (seq === undefined) viewport.show(parentSeq ? stretch.messages[0]?.seq : undefined, "start");
    else if (!side) viewport.show(nearest(stretch, seq, "after"), "center");
    else {
      const found = nearest(stretch, seq, side);
      // A thread runs down the screen from its oldest message, and the other views from their newest.
      const downwards = side === (parentSeq ? "after" : "before");
      viewport.show(found, downwards ? "start" : "end", found === seq ? hiddenPx : 0);
    }
  }
}

function follows({ parentSeq, seq }: Place): boolean {
  return !parentSeq && seq === undefined;
}

/** That message, or else the next on this side of it, or else the next on the other. */
function nearest({ messages }: Stretch, seq: number, side: "before" | "after"): number | undefined {
  const before = messages.findLast((message) => message.seq <= seq);
  const after = messages.find((message) => message.seq >= seq);
  return (side === "before" ? (before ?? after) : (after ?? before))?.seq;
}
