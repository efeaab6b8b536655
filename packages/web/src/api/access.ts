import { dialable } from "../beside-services.js";
import type { Access } from "../protocol/sessions.js";
import type { Upstreams } from "../upstream.js";

/** It names files of this machine, so it is told only to someone whom the service lets in. */
export async function accessOf(service: Upstreams["board" | "chat"], token: string): Promise<Access> {
  await service.checkToken(token);
  const { addresses = [], tls, caFile = "" } = service.target ?? {};
  return {
    address: addresses.map((address) => address.trim().replace(/^.*(?=:)/, dialable)).join(),
    token: await service.asksForTokens(),
    tls: Boolean(tls),
    caFile: tls ? caFile : "",
    clientCertificate: typeof tls === "object" && Boolean(tls.cert),
  };
}
