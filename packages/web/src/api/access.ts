import type { BoardClient } from "@postroom/client";
import { dialable } from "../beside-services.js";
import type { Access } from "../protocol/sessions.js";
import type { Upstream } from "../upstream.js";

/** It names files of this machine, so it is told only to someone whom the board lets in. */
export async function accessOf(board: Upstream<BoardClient>, token: string): Promise<Access> {
  await board.checkToken(token);
  const { addresses = [], tls, caFile = "" } = board.target ?? {};
  return {
    address: addresses.map((address) => address.trim().replace(/^.*(?=:)/, dialable)).join(),
    token: await board.asksForTokens(),
    tls: Boolean(tls),
    caFile: tls ? caFile : "",
    clientCertificate: typeof tls === "object" && Boolean(tls.cert),
  };
}
