import { readFileSync } from "node:fs";
import type { ClientOptions, TlsOptions } from "@postroom/client";
import { quote } from "@postroom/shared/text";
import { cannot } from "./file-errors.js";
import { warn } from "./terminal/output.js";

export const BOARD_ADDRESS = "127.0.0.1:50052";

export interface TlsFlags {
  readonly tls?: boolean;
  readonly tlsCa?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
}

/** The options of every command that calls a service. */
export interface RemoteFlags extends TlsFlags {
  readonly address: string;
  readonly token?: string;
  readonly timeout: number;
}

/** Retries that follow each other within this time belong to one outage, which is reported once. */
const OUTAGE_GAP_MS = 10_000;

export function clientOptions(flags: RemoteFlags): ClientOptions {
  let lastRetryMs = -Infinity;
  return {
    address: flags.address,
    token: flags.token,
    tls: tlsOf(flags),
    timeoutMs: flags.timeout * 1000,
    waitForServer: false,
    onRetry(error: Error): void {
      if (performance.now() - lastRetryMs > OUTAGE_GAP_MS) warn(`${error.message}; trying again`);
      lastRetryMs = performance.now();
    },
  };
}

export function tlsOf(flags: TlsFlags): TlsOptions | false {
  const [ca, cert, key] = [flags.tlsCa, flags.tlsCert, flags.tlsKey].map(readPem);
  return Boolean(flags.tls || asksForTls(process.env) || ca || cert || key) && { ca, cert, key };
}

/** commander would take any value for "on", even "false". */
export function asksForTls({ POSTROOM_TLS }: Readonly<Record<string, unknown>>): boolean {
  const value = String(POSTROOM_TLS ?? "").trim();
  if (/^(1|true|yes|on)$/i.test(value)) return true;
  if (/^(0|false|no|off|)$/i.test(value)) return false;
  throw new Error(`POSTROOM_TLS is ${quote(value)} but must be true or false`);
}

function readPem(file: string | undefined): Buffer | undefined {
  try {
    return file ? readFileSync(file === "-" ? 0 : file) : undefined;
  } catch (error) {
    throw cannot(`read the TLS file ${file}`, error);
  }
}
