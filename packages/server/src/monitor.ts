import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { Address } from "@postroom/shared/conf/values";
import { StartupError } from "@postroom/shared/startup-error";
import { causeOf } from "@postroom/shared/system-error";
import type { Registry } from "prom-client";
import type { Health } from "./health.js";
import { collectProcessMetrics } from "./metrics.js";

/**
 * The HTTP port at metrics_listen. It opens before the store does and closes after it, so that a liveness probe does
 * not end a long start or stop. It asks for no token, so its answers give no causes.
 */
export class Monitor {
  /** Absent until the service begins to start. */
  health: Health | undefined;
  readonly #server: Server = createServer((request, response) => void this.#answer(request.url, response));
  #metrics: Registry | undefined;

  static async open({ host, port }: Address): Promise<Monitor> {
    const monitor = new Monitor();
    try {
      await once(monitor.#server.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
    } catch (error) {
      throw new StartupError(`cannot use metrics_listen ${host}:${port}: ${causeOf(error)}`);
    }
    return monitor;
  }

  /** Serves /metrics until the result is called. Some gauges read the store, so it must be open that long. */
  showMetrics(metrics: Registry): () => void {
    const sampling = collectProcessMetrics(metrics);
    this.#metrics = metrics;
    return () => {
      this.#metrics = undefined;
      clearInterval(sampling);
    };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(url: string | undefined, response: ServerResponse): Promise<ServerResponse> {
    const say = (code: number, text: string, type = "text/plain"): ServerResponse =>
      response.writeHead(code, { "content-type": type }).end(text);
    const [metrics, state] = [this.#metrics, this.health?.state ?? "starting"];
    switch (url?.split("?")[0]) {
      case "/healthz":
        return say(200, "alive\n");
      case "/readyz":
        return say(state === "serving" ? 200 : 503, `${state}\n`);
      case "/metrics":
        return metrics ? say(200, await metrics.metrics(), metrics.contentType) : say(503, `${state}\n`);
      default:
        return say(404, "see /metrics, /healthz or /readyz\n");
    }
  }
}
