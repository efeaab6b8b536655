import { call } from "./api.js";
import { $, attempt } from "./dom.js";
import { place } from "./place.js";

const TYPING_EVERY_MS = 2000;

const input = $("#text");
/** The key lasts as long as the text does, so sending again after a failure stores it once. */
let draft;
let typedAt = 0;

export function resetComposer(text = "", replacesSeq = 0) {
  draft = { key: crypto.randomUUID(), replacesSeq };
  input.value = text;
  $("#send").textContent = replacesSeq ? "Save" : "Send";
  $("#cancel").hidden = !replacesSeq;
}

export function edit({ seq, text }) {
  resetComposer(text, seq);
  input.focus();
}

input.oninput = () => {
  draft.key = crypto.randomUUID();
  if (draft.replacesSeq || Date.now() - typedAt < TYPING_EVERY_MS) return;
  typedAt = Date.now();
  call("typing", { room: place().room }).catch(() => {}); // Nobody misses a lost one.
};

input.onkeydown = ({ key }) => {
  if (key === "Escape" && draft.replacesSeq) resetComposer();
};
$("#cancel").onclick = () => edit({ seq: 0, text: "" });

$("#composer").onsubmit = attempt(async () => {
  const [{ room, thread }, sent, text] = [place(), draft, input.value];
  resetComposer();
  typedAt = 0;
  const emptied = draft;
  try {
    await call("send", { room, text, ...sent, parentSeq: sent.replacesSeq ? 0 : thread });
  } catch (error) {
    if (draft !== emptied || input.value) throw new Error(`Not sent: “${text}” (${error.message})`);
    resetComposer(text, sent.replacesSeq);
    draft = sent;
    throw new Error(`Not sent (${error.message})`);
  }
});
