// Who is typing, and answers that are still being written. Signals are not stored, so each fades unless it is renewed.

import { user } from "./api.js";
import { h } from "./dom.js";

const FADE_MS = 4000;
const DRAFT_CHARS_MAX = 16_000;

export class Live {
  #writers = new Map();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  hear({ room, sender, text }) {
    const { typing, parentSeq, at, piece } = parsed(text);
    if (sender === user || !(typing || typeof piece === "string")) return;
    const key = `${room}\n${sender}`;
    const known = this.#writers.get(key);
    let draft = at === 0 ? "" : (known?.draft ?? "");
    // After a reload or a lost signal the pieces do not fit, and the stored answer is awaited.
    if (at === draft.length && at < DRAFT_CHARS_MAX) draft += piece;
    clearTimeout(known?.fading);
    const fading = setTimeout(() => this.end({ room, sender }), FADE_MS);
    this.#writers.set(key, { room, sender, parentSeq, draft, fading });
    this.#onChange();
  }

  end({ room, sender }) {
    const key = `${room}\n${sender}`;
    clearTimeout(this.#writers.get(key)?.fading);
    if (this.#writers.delete(key)) this.#onChange();
  }

  rows({ room, thread }) {
    return [...this.#writers.values()]
      .filter((writer) => writer.room === room)
      .map(({ sender, parentSeq, draft }) =>
        h("li", {}, h("bdi", {}, sender), " is typing…", draft && parentSeq === thread && h("p", {}, draft)),
      );
  }
}

/** Another program's signal may be anything. */
function parsed(text) {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}
