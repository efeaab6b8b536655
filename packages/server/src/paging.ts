import { crc32 } from "node:zlib";
import { invalidField } from "@postroom/shared/refusal";
import type { ServerConf } from "./rows.js";

export function pageSize(
  requested: number,
  conf: Pick<ServerConf, "page_size_default" | "page_size_max">,
): number {
  return Math.min(requested || conf.page_size_default, conf.page_size_max);
}

/** Wraps a position so that it is accepted only by the list it came from, which `list` identifies. */
export function pageToken(list: string, position: string): string {
  const token = Buffer.from(`0000${position}`);
  token.writeUInt32BE(crc32(position, crc32(list)));
  return token.toString("base64url");
}

/** The position in a token, or undefined for the first page. */
export function pagePosition(list: string, token: string): string | undefined {
  if (token === "") return undefined;
  const position = Buffer.from(token, "base64url").toString("utf8", 4);
  if (pageToken(list, position) !== token) {
    throw invalidField("page_token", "did not come from this list; leave it empty for the first page");
  }
  return position;
}
