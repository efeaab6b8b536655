import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import type { ConfiguredService } from "./configure.js";
import { muteConsole } from "./log.js";
import { Monitor } from "./monitor.js";
import { type RunningService, startService } from "./start-service.js";
import { greeting } from "./terminal.js";

/**
 * On a large machine, V8 lets the heap reach four times its live size before it collects. Twice takes a third off
 * the peak memory of a server with many open inboxes, and the benchmark's appends are no slower.
 */
const HEAP_GROWTH_FLAG = "--heap-growing-percent=100";
/**
 * V8 would see that a room's counters outlive one quick collection, and then make each version of them where only a full
 * collection frees it. That doubles the garbage that an append leaves there.
 */
const YOUNG_OBJECTS_FLAG = "--no-allocation-site-pretenuring";

/** Starts something that calls the services, such as the web page, once they listen. */
export type StartCaller = (services: readonly RunningService[]) => Promise<RunningService>;

/** Runs services until SIGTERM, SIGINT or a fault that one of them cannot outlive. */
export async function serve(
  services: readonly ConfiguredService[],
  startCaller?: StartCaller,
): Promise<void> {
  setFlagsFromString(`${HEAP_GROWTH_FLAG} ${YOUNG_OBJECTS_FLAG}`);
  const running: RunningService[] = [];
  const monitors: Array<Monitor | undefined> = [];
  const ending = new AbortController();
  const ended = once(ending.signal, "abort");
  let fault: Error | undefined;
  const end = (cause?: Error): void => {
    if (!ending.signal.aborted) fault = cause;
    ending.abort();
  };
  process.on("SIGTERM", () => end());
  process.on("SIGINT", () => end());
  let reloadAsked = false;
  process.on("SIGHUP", () => {
    reloadAsked = true;
    for (const service of running) service.reload();
  });
  const restoreConsole = muteConsole();
  try {
    // All of them first, since one service may wait long for the other to start.
    for (const { conf } of services)
      monitors.push(conf.metrics_listen && (await Monitor.open(conf.metrics_listen)));
    for (const [index, service] of services.entries()) {
      const started = await startService(service, end, ending.signal, monitors[index]);
      running.push(started);
      // Its files were read before it began to start, which can take long.
      if (reloadAsked) started.reload();
    }
    if (startCaller) running.push(await startCaller(running));
    if (process.stdout.isTTY) process.stdout.write(greeting(running));
    await ended;
  } catch (error) {
    // A start that was told to stop has not failed.
    if (!ending.signal.aborted) throw error;
  } finally {
    await Promise.all(running.map((service) => service.stop())).finally(restoreConsole);
    for (const monitor of monitors) monitor?.close();
  }
  if (fault) throw fault;
}
