import type { MessagePage, Place } from "@postroom/web/protocol/rooms";
import { call } from "../state/api.js";
import { go, route } from "../state/route.js";
import { NO_PLACE, type PlaceParts, partsOf, type Target, targetOf, within } from "./links.js";
import type { Sighting, Viewport } from "./viewport.js";

const PARTS = Object.keys(NO_PLACE) as (keyof PlaceParts)[];
let readers = 0;

/**
 * Reads a room at the place that one link leads to. Every read is of the messages around that place, so all that is shown is
 * as new as the last read. At the newest end it follows the room until someone looks. Scrolling is written to the link.
 */
export class Reader {
  readonly key = String(++readers);
  readonly target: Target;
  /** The newest seq of which the reader knows. */
  seenSeq = 0;
  readonly #room: string;
  #link: PlaceParts;
  #place: Place | undefined;
  #shown: MessagePage | undefined;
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

  async read(isReading: () => boolean, signal: AbortSignal): Promise<MessagePage> {
    const asked = this.#place;
    const request = asked ? { place: asked } : this.target.request;
    const page = await call("roomMessages", { room: this.#room, ...request }, signal);
    this.#place ??= page.place;
    const newestSeq = this.#shown?.messages.at(-1)?.seq;
    // Of a busy room, the newest page may have none of the messages that are being read.
    if (follows(page.place) && newestSeq && isReading()) {
      this.#place = { ...page.place, seq: newestSeq };
      return call("roomMessages", { room: this.#room, place: this.#place }, signal);
    }
    return page;
  }

  /** Called once a read is drawn, with what was in sight before it. */
  settle(page: MessagePage, viewport: Viewport, before: readonly Sighting[]): void {
    const first = !this.#shown;
    const headSeq = Math.max(page.room.headSeq, page.messages.at(-1)?.seq ?? 0);
    this.#shown = page;
    if (first || follows(page.place)) this.seenSeq = headSeq;
    if (first) {
      this.#land(page, viewport);
      this.#linkedPx = viewport.scrolledPx;
    } else if (!follows(page.place) && before[0] && !viewport.restore(before)) {
      viewport.show(nearest(page, before[0].seq, "after"), "center");
    }
  }

  /** Writes where the reader is to the link, if they have moved. */
  save(viewport: Viewport): void {
    const page = this.#shown;
    if (!page || !this.isCurrent || viewport.scrolledPx === this.#linkedPx) return;
    const [top] = viewport.sightings();
    if (!top) return;
    const { log, parentSeq } = page.place;
    const hidden = top.topPx <= -1 ? `.${Math.round(-top.topPx)}` : "";
    const edge = parentSeq ? { after: `${top.seq - 1}${hidden}` } : { before: `${top.seq + 1}${hidden}` };
    const atNewest = !parentSeq && !page.hasNewer && viewport.scrolledPx === 0 && !this.#link.seq;
    if (atNewest) this.#place = { log, parentSeq };
    if (!parentSeq) this.seenSeq = Math.max(this.seenSeq, top.seq);
    this.#linkedPx = viewport.scrolledPx;
    this.#link = { ...NO_PLACE, ...partsOf(page.place), seq: this.#link.seq, ...(!atNewest && edge) };
    go(within(this.#link), "replace");
  }

  #land(page: MessagePage, viewport: Viewport): void {
    const { parentSeq, seq } = page.place;
    const { side, hiddenPx } = this.target;
    if (seq === undefined) viewport.show(parentSeq ? page.messages[0]?.seq : undefined, "start");
    else if (!side) viewport.show(nearest(page, seq, "after"), "center");
    else {
      const found = nearest(page, seq, side);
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
function nearest({ messages }: MessagePage, seq: number, side: "before" | "after"): number | undefined {
  const before = messages.findLast((message) => message.seq <= seq);
  const after = messages.find((message) => message.seq >= seq);
  return (side === "before" ? (before ?? after) : (after ?? before))?.seq;
}
