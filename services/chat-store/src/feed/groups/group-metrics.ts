import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import type { Host } from "@postroom/server/service";
import { messageOf } from "@postroom/shared/text";
import { Gauge } from "prom-client";
import type { FeedTools } from "../feed-tools.js";
import { type Standing, standingOf } from "./lag.js";

/** A scrape waits this long for new counts, and otherwise gets the last ones. */
const SCRAPE_WAIT_MS = 1000;

/** Counts every group's lag and workers when the metrics are scraped, so a group with no worker shows too. */
export class GroupMetrics {
  readonly #tools: () => FeedTools;
  readonly #host: Host;
  #standings = new Map<string, Standing>();
  #counting: Promise<void> | undefined;
  readonly #closing = new AbortController();

  constructor(tools: () => FeedTools, host: Host) {
    this.#tools = tools;
    this.#host = host;
    this.#gauge("lag", "Messages that a group of the feed has not committed. Each replica gives them all.");
    this.#gauge("workers", "A group's workers on all replicas. Each replica gives them all.");
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#counting;
  }

  #gauge(figure: "lag" | "workers", help: string): void {
    const gauge = new Gauge({
      name: `postroom_chat_group_${figure}`,
      help,
      labelNames: ["group"],
      registers: [this.#host.metrics],
      collect: async () => {
        this.#counting ??= this.#count().finally(() => {
          this.#counting = undefined;
        });
        await Promise.race([this.#counting, delay(SCRAPE_WAIT_MS, undefined, { ref: false })]);
        gauge.reset();
        for (const [group, standing] of this.#standings) gauge.set({ group }, standing[figure]);
      },
    });
  }

  async #count(): Promise<void> {
    const turn = () => nextTurn(undefined, { signal: this.#closing.signal });
    const failed = (error: unknown): undefined => {
      this.#host.log.debug({ problem: messageOf(error) }, "a group's lag could not be counted");
    };
    const groups = await turn()
      .then(() => this.#tools().groups.list())
      .catch(failed);
    if (!groups) return;
    const standings = new Map<string, Standing>();
    for (const group of groups) {
      const standing =
        (await standingOf(this.#tools(), group, turn).catch(failed)) ?? this.#standings.get(group.name);
      if (standing) standings.set(group.name, standing);
    }
    this.#standings = standings;
  }
}
