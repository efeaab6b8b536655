import type { ConfiguredService } from "./configure.js";
import { muteConsole } from "./log.js";
import { type RunningService, startService } from "./start-service.js";

/** Runs services until a signal, or a fault that one of them cannot outlive, and then stops them all. */
export async function serve(services: readonly ConfiguredService[]): Promise<void> {
  const running: RunningService[] = [];
  let end: (fault?: Error) => void = () => {};
  const ended = new Promise<Error | undefined>((resolve) => {
    end = resolve;
  });
  process.on("SIGTERM", () => end());
  process.on("SIGINT", () => end());
  process.on("SIGHUP", () => {
    // With no tokens to reload, the signal keeps its first meaning: the terminal has gone.
    if (!services.some(({ conf }) => conf.auth_tokens_file)) end();
    else for (const service of running) service.reloadTokens();
  });
  const restoreConsole = muteConsole();
  try {
    for (const service of services) running.push(await startService(service, end));
    const fault = await ended;
    if (fault) throw fault;
  } finally {
    await Promise.all(running.map((service) => service.stop())).finally(restoreConsole);
  }
}
