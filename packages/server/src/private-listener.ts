import { randomBytes, timingSafeEqual } from "node:crypto";
import { type Metadata, ServerCredentials } from "@grpc/grpc-js";
import { Refusal } from "@postroom/shared/refusal";
import { Registry } from "prom-client";
import { Gatekeeper } from "./access/gatekeeper.js";
import { Grant } from "./access/grant.js";
import { hashToken } from "./access/token-file.js";
import { createGrpcServer, listen } from "./grpc-server.js";
import type { ServerConf } from "./rows.js";
import { Dispatcher } from "./rpc/dispatcher.js";
import type { Host, OpenService, Preparation } from "./service.js";

/** Admits one token, which exists only in this process's memory. */
class OwnToken extends Gatekeeper {
  readonly token = randomBytes(32).toString("base64url");

  constructor() {
    super("");
  }

  override admit(metadata: Metadata): Grant {
    const given = String(metadata.get("authorization")[0] ?? "");
    if (timingSafeEqual(hashToken(given), hashToken(`Bearer ${this.token}`))) return Grant.everything;
    throw new Refusal("UNAUTHENTICATED", "this port is for the service's own use");
  }
}

/** Serves the routes to `work` alone, on a free loopback port with no health service, until it has ended. */
export async function withPrivateListener(
  routes: OpenService["routes"],
  conf: ServerConf,
  host: Host,
  work: (access: Pick<Preparation, "address" | "token">) => Promise<void>,
): Promise<void> {
  const gatekeeper = new OwnToken();
  const unlimited = { ...conf, streams_max: Infinity, calls_max: Infinity };
  const dispatcher = new Dispatcher(unlimited, { ...host, metrics: new Registry() }, gatekeeper);
  const server = createGrpcServer(unlimited, routes, dispatcher, gatekeeper);
  try {
    const address = await listen(server, { host: "127.0.0.1", port: 0 }, ServerCredentials.createInsecure());
    await work({ address, token: gatekeeper.token });
  } finally {
    server.forceShutdown();
    await dispatcher.drain();
  }
}
