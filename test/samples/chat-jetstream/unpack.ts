import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { MsgHdrsImpl } from "nats";
import { expect } from "vitest";
import { range } from "../../support/range.js";

/** Stores the sample in a folder on an empty broker. */
export async function unpackStreams(broker, sample) {
  const streams = JSON.parse(gunzipSync(readFileSync(join(sample, "streams.json.gz"))).toString());
  const manager = await (await broker.connect()).jetstreamManager({ timeout: 20_000 });
  const publish = async (seq, subject, data, options) =>
    expect(await manager.jetstream().publish(subject, data, options)).toMatchObject({ seq });
  for (const { config, messages, lastSeq = messages.length } of streams) {
    await manager.streams.add(config);
    const bySeq = new Map(messages.map((message) => [message.seq, message]));
    for (const seq of range(1, lastSeq)) {
      const { subject, headers, data } = bySeq.get(seq) ?? {};
      if (subject) {
        await publish(seq, subject, Buffer.from(data, "base64"), {
          headers: MsgHdrsImpl.fromRecord(headers),
        });
      } else {
        await publish(seq, config.subjects[0].replace(/[*>]/g, "gap"));
        await manager.streams.deleteMessage(config.name, seq, false);
      }
    }
  }
}
