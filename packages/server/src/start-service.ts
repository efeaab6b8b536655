import { setTimeout as delay } from "node:timers/promises";
import type { Server } from "@grpc/grpc-js";
import { messageOf } from "@postroom/shared/text";
import { Registry } from "prom-client";
import { TlsCredentials } from "./access/tls.js";
import type { ConfiguredService } from "./configure.js";
import { createGrpcServer, listen } from "./grpc-server.js";
import { Health } from "./health.js";
import { createLog } from "./log.js";
import type { Monitor } from "./monitor.js";
import { withPrivateListener } from "./private-listener.js";
import { addReflection } from "./reflection.js";
import { refuseIfHalfRestored } from "./restore-note.js";
import type { ServerConf } from "./rows.js";
import { Dispatcher } from "./rpc/dispatcher.js";
import type { Host } from "./service.js";

export interface RunningService {
  readonly name: string;
  /** Where callers find it, with the port that was really bound. */
  readonly address: string;
  /** Reads the tokens and the TLS files again. Whichever is bad is logged, and the earlier one holds. */
  reload(): void;
  stop(): Promise<void>;
}

/**
 * Opens a service's store and listens. If a step fails, the earlier ones are undone. `signal` aborts when the
 * process is to stop.
 */
export async function startService(
  service: ConfiguredService,
  fail: Host["fail"],
  signal: AbortSignal,
  monitor?: Monitor,
): Promise<RunningService> {
  const { definition, conf, gatekeeper, credentials, restore } = service;
  const log = createLog(definition.name, conf.log_level);
  const health = new Health(log);
  if (monitor) monitor.health = health;
  const host: Host = { log, health, fail, metrics: new Registry() };
  const dispatcher = new Dispatcher(conf, host, gatekeeper);

  const undo: Array<() => unknown> = [];
  const stop = async (): Promise<void> => {
    health.stop();
    for (const step of undo.toReversed()) await step();
  };
  let address: string;
  try {
    const { routes, restoreNote, close } = await definition.open(conf, host);
    undo.push(close);
    if (monitor) undo.push(monitor.showMetrics(host.metrics));
    if (restore)
      await withPrivateListener(routes, conf, host, (access) =>
        restore({ ...access, restoreNote, log, signal }),
      );
    else if (restoreNote) await refuseIfHalfRestored(restoreNote, signal, fail);
    const server = createGrpcServer(conf, routes, dispatcher, gatekeeper);
    health.addToServer(server, definition.service.typeName);
    addReflection(server, definition.service);
    address = await listen(server, conf.listen, credentials);
    undo.push(() => shutDown(server, dispatcher, conf));
    health.listening();
    const rows = service.settings.map(({ row, value, origin }) => [row, { value, origin }]);
    log.info({ conf: Object.fromEntries(rows) }, "conf");
    log.info({ address }, "listening");
  } catch (error) {
    await stop();
    throw error;
  }

  const reload = (what: string, step: () => void): void => {
    try {
      step();
      log.info(`${what} reloaded`);
    } catch (error) {
      log.error({ problem: messageOf(error) }, `${what} not reloaded; the earlier ones still hold`);
    }
  };
  return {
    name: definition.name,
    address,
    reload(): void {
      if (credentials instanceof TlsCredentials) reload("TLS files", () => credentials.reload());
      if (conf.auth_tokens_file) {
        reload("tokens", () => {
          gatekeeper.reload();
          dispatcher.recheckTokens();
        });
      }
      if (!conf.tls_cert && !conf.auth_tokens_file) log.info("no tokens or TLS files to reload");
    },
    async stop(): Promise<void> {
      log.info("stopping");
      await stop();
      log.info("stopped");
    },
  };
}

async function shutDown(server: Server, dispatcher: Dispatcher, conf: ServerConf): Promise<void> {
  const disconnected = new Promise((resolve) => server.tryShutdown(resolve));
  // A frozen caller never closes its connection, so it is not waited for long once its calls are over.
  const finished = dispatcher.drain().then(() => Promise.race([disconnected, delay(conf.stall_ms)]));
  await Promise.race([finished, delay(conf.shutdown_grace_ms)]);
  server.forceShutdown();
}
