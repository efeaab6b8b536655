import { API_CODE, BrokerError } from "../error.js";
import type { Broker } from "../exchange.js";
import { alignStream, type StreamInfo, streamInfo } from "./streams.js";

const FINISHED_VERSION = "postroom.finished_version";

interface StreamFormat {
  readonly stamp: string;
  readonly finishedVersion?: number | undefined;
}

/**
 * A stream as a place that holds a format's stamp, for the `upgrade` of packages/store. The stamp is its
 * description, and the progress of an unfinished upgrade is in its metadata.
 */
export class StreamStamp {
  readonly name: string;
  readonly #broker: Broker;
  readonly #stream: string;

  constructor(broker: Broker, stream: string) {
    this.name = `the stream ${stream}`;
    this.#broker = broker;
    this.#stream = stream;
  }

  async read(): Promise<StreamFormat | undefined> {
    const { description: stamp, metadata } = (await this.#info()).config;
    const finished = metadata?.[FINISHED_VERSION];
    return stamp ? { stamp, finishedVersion: finished ? Number(finished) : undefined } : undefined;
  }

  async write({ stamp, finishedVersion }: StreamFormat): Promise<void> {
    const info = await this.#info();
    const metadata = { ...info.config.metadata, [FINISHED_VERSION]: String(finishedVersion ?? "") };
    await alignStream(this.#broker, info, { description: stamp, metadata });
  }

  async #info(): Promise<StreamInfo> {
    const info = await streamInfo(this.#broker, this.#stream);
    if (!info) throw new BrokerError(`${this.name} is gone`, API_CODE.noStream);
    return info;
  }
}
