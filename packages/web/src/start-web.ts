import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import type { AddressInfo } from "node:net";
import { readTlsFiles } from "@postroom/server/access/tls";
import { createLog } from "@postroom/server/log";
import type { RunningService } from "@postroom/server/start-service";
import { StartupError } from "@postroom/shared/startup-error";
import { causeOf } from "@postroom/shared/system-error";
import { messageOf } from "@postroom/shared/text";
import { certifiedName, dialable } from "./beside-services.js";
import type { WebConf } from "./conf.js";
import { Router } from "./http/router.js";
import { Site } from "./http/site.js";
import { openUpstreams, type Targets } from "./upstream.js";

/** Serves the page. The services need not be there yet. */
export async function startWeb(conf: WebConf, targets: Targets): Promise<RunningService> {
  const log = createLog("web", conf.log_level);
  const options = { requestTimeout: conf.stall_ms, headersTimeout: conf.stall_ms };
  const server = conf.tls_cert
    ? https.createServer({ ...options, ...readTlsFiles(conf), requestCert: conf.tls_client_ca !== "" })
    : http.createServer(options);
  const { host, port } = conf.listen;
  const linkHost = conf.tls_cert
    ? certifiedName(readFileSync(conf.tls_cert), dialable(host))
    : dialable(host);
  const router = new Router(conf, new Site(conf, linkHost), await openUpstreams(conf, targets), log);
  server.on("request", (request, response) => void router.request(request, response));
  server.on("upgrade", (request, socket, head) => router.upgrade(request, socket, head));
  try {
    await once(server.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
  } catch (error) {
    throw new StartupError(
      `the page cannot listen on ${host}:${port}: ${causeOf(error)}; POSTROOM_WEB_LISTEN sets the address`,
    );
  }

  const boundPort = (server.address() as AddressInfo).port;
  const url = conf.public_url[0]?.href ?? `${conf.tls_cert ? "https" : "http"}://${linkHost}:${boundPort}/`;
  log.info({ address: `${host}:${boundPort}`, url }, "listening");
  return {
    name: "web",
    address: url,
    reload(): void {
      if (!(server instanceof https.Server)) return;
      try {
        server.setSecureContext(readTlsFiles(conf));
        log.info("TLS files reloaded");
      } catch (error) {
        log.error({ problem: messageOf(error) }, "TLS files not reloaded; the earlier ones still hold");
      }
    },
    async stop(): Promise<void> {
      router.closeStreams();
      server.close().closeAllConnections();
      log.info("stopped");
    },
  };
}
