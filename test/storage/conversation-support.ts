import { fromBinary } from "@bufbuild/protobuf";
import { eraseMentions } from "@postroom/chat-store/rules/erasure";
import * as commands from "@postroom/chat-store/write/commands";
import { eraseMessages, trim } from "@postroom/chat-store/write/erasing-commands";
import { MessageSchema } from "@postroom/contracts/chat";
import { expect } from "vitest";
import { compact, openRoom, text } from "./support.js";

export const say = (body, more) => text(body, { key: "", ...more });
export const reply = (parentSeq, body, more) => say(body, { parentSeq, ...more });
export const edit = (replacesSeq, body, more) => say(body, { replacesSeq, silent: true, ...more });
export const react = (reactsToSeq, body, sender = "bob") => say(body, { reactsToSeq, silent: true, sender });
export const latin1 = (bytes) => Buffer.from(bytes).toString("latin1");
export const rising = (a, b) => a - b;

/** The room "r" of a store, through restarts. */
export class Chat {
  static async start(open, scope, messages = []) {
    const chat = Object.assign(new Chat(), { store: await open(scope) });
    await chat.run(openRoom());
    await chat.append(...messages);
    return chat;
  }

  room = () => this.store.storage.room("r");
  run = (command) => this.store.writer.run("r", command);
  append = (...all) => Promise.all(all.map((message) => this.run(new commands.AppendCommand(message))));
  delete = (...seqs) => Promise.all(seqs.map((seq) => this.run(commands.deleteMessage(seq))));
  erase = (...seqs) => this.run(eraseMessages("r", 0, seqs));
  timeline = async (more, bytesMax) => timelineOf(await this.room(), more, bytesMax);

  async trim(seq) {
    const measured = (await this.room()).state;
    await this.run(trim("r", { measured, throughSeq: seq, endSeq: seq, bodyBytes: 0 }));
  }

  async unmention(member, seqs) {
    const change = eraseMentions("r", (await this.room()).state, member, seqs);
    expect(await this.store.storage.commit([change])).toEqual(["stored"]);
  }

  async reopen() {
    this.store = await this.store.reopen();
  }

  /** Runs `check` now, after a restart and after a compaction. */
  async always(check) {
    for (const step of [() => {}, () => this.reopen(), () => compact(this.store)]) {
      await step();
      await check(await this.room());
    }
  }
}

function rangeOf({ state }, more) {
  const whole = { first: state.firstSeq, last: state.headSeq, limit: 1000 };
  return { ...whole, newestFirst: false, skipDeleted: false, parentSeq: 0, viewer: undefined, ...more };
}

export async function timelineOf(room, more, bytesMax = 2 ** 20) {
  const { messages, hasMore } = await room.timeline(rangeOf(room, more), bytesMax);
  return { messages: messages.map(shown), hasMore };
}

/** The fields that are set, but for the time and the kind. */
export function shown(encoded) {
  const { $typeName, epochMs, kind, ...message } = fromBinary(MessageSchema, encoded);
  return withoutEmpty({
    ...message,
    body: latin1(message.body),
    reactions: message.reactions.map(({ body, count, ownSeq }) => [
      latin1(body),
      Number(count),
      Number(ownSeq),
    ]),
  });
}

export function withoutEmpty(fields) {
  const set = Object.entries(fields).filter(([, value]) => value && value.length !== 0);
  return Object.fromEntries(
    set.map(([name, value]) => [name, typeof value === "bigint" ? Number(value) : value]),
  );
}

export async function reactionsOf(room, seq, viewer) {
  return (await room.reactions(seq, viewer)).map(({ body, count, ownSeq }) => [latin1(body), count, ownSeq]);
}

export const seqsOf = ({ messages }) => messages.map(({ seq }) => seq);
