// A member that answers when it is mentioned. It is a script, not a model: put yours in place of `wordsOf`.

import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "postroom";

const WORD_MS = 80;

async function* wordsOf(question) {
  const count = question.trim().split(/\s+/).length;
  const script = `I am a script, so all I know is that you wrote ${count} words. Mine came as signals, and are stored once.`;
  for (const word of script.split(/(?= )/)) yield await sleep(WORD_MS, word);
}

/** Each piece says where it belongs, so that a page which has missed one can wait for the stored answer. */
async function answer(assistant, { room, seq, parentSeq, body }) {
  let text = "";
  for await (const piece of wordsOf(`${body}`)) {
    const signal = { room, body: JSON.stringify({ parentSeq, at: text.length, piece }) };
    await assistant.signal(signal).catch(() => {}); // The stored answer makes up for a lost piece.
    text += piece;
  }
  const whole = { room, kind: 1, body: text, parentSeq, idempotencyKey: `answer-${seq}` };
  await assistant.append(whole, { timeoutMs: Infinity });
}

/** A question is acked after its answer, so one that a crash interrupts comes again. */
export async function runAssistant(assistant) {
  for await (const event of assistant.inbox()) {
    if (event.type !== "message" || event.replacesSeq || !event.mentions.includes(assistant.member)) continue;
    await answer(assistant, event).catch((error) => {
      // The room may be closed or full, or the assistant put out of it.
      if (!(error instanceof Refusal)) throw error;
      console.error(`The assistant could not answer: ${error.reason}`);
    });
  }
}
