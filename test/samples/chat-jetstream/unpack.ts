import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { MsgHdrsImpl } from "nats";
import { expect } from "vitest";

/** Stores the sample in a folder on an empty broker. */
export async function unpackStreams(broker, sample) {
  const streams = JSON.parse(gunzipSync(readFileSync(join(sample, "streams.json.gz"))).toString());
  const manager = await (await broker.connect()).jetstreamManager({ timeout: 20_000 });
  for (const { config, messages } of streams) {
    await manager.streams.add(config);
    for (const { seq, subject, headers, data } of messages) {
      const options = { headers: MsgHdrsImpl.fromRecord(headers) };
      expect(await manager.jetstream().publish(subject, Buffer.from(data, "base64"), options)).toMatchObject({
        seq,
      });
    }
  }
}
