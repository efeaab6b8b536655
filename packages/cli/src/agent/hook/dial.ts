import { once } from "node:events";
import { type ClientHttp2Session, connect as connectHttp2 } from "node:http2";
import { connect, isIP, type Socket } from "node:net";
import type { ClientOptions } from "@postroom/client";
import { type HttpProxy, proxyFor } from "@postroom/client/transport/proxy";

/** Connects to `host:port` as the typed client would: with its TLS options, and through the same proxy. */
export async function dial(
  address: string,
  tls: ClientOptions["tls"],
  signal?: AbortSignal,
): Promise<ClientHttp2Session> {
  const proxy = proxyFor(address, process.env);
  const plain = proxy ? await tunnel(proxy, address, signal) : await socketTo(address, signal);
  const socket = tls ? await secured(plain, partsOf(address).host, tls === true ? {} : tls) : plain;
  const connection = connectHttp2(`${tls ? "https" : "http"}://${address}`, {
    createConnection: () => socket,
  });
  // Each call hears of a failure through its own stream.
  return connection.on("error", () => {});
}

function partsOf(address: string): { host: string; port: number } {
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(address) ?? [];
  if (!host) throw new Error("it is not host:port");
  return { host, port: Number(port) };
}

async function socketTo(address: string, signal?: AbortSignal): Promise<Socket> {
  const { host, port } = partsOf(address);
  if (!isIP(host) && host !== "localhost") await requireNameServer(host);
  const socket = connect({ host, port, noDelay: true, signal });
  await once(socket, "connect");
  return socket;
}

/**
 * A process cannot exit while the system looks up a name, which takes ten seconds if the name server is
 * silent. This query can be abandoned, so it goes first. Any answer will do, even "no such name".
 */
async function requireNameServer(host: string): Promise<void> {
  const { resolve4 } = await import("node:dns/promises");
  await resolve4(host).catch(() => {});
}

async function tunnel(proxy: HttpProxy, address: string, signal?: AbortSignal): Promise<Socket> {
  const [{ request }, toProxy] = await Promise.all([import("node:http"), socketTo(proxy.address, signal)]);
  const login = proxy.login && {
    "proxy-authorization": `Basic ${Buffer.from(proxy.login).toString("base64")}`,
  };
  const headers = { host: address, ...login };
  const asking = request({
    method: "CONNECT",
    path: address,
    headers,
    createConnection: () => toProxy,
  }).end();
  const [{ statusCode }, socket, head] = await once(asking, "connect");
  if (statusCode !== 200) throw new Error(`the proxy in ${proxy.variable} answered ${statusCode}`);
  socket.unshift(head);
  return socket;
}

async function secured(socket: Socket, host: string, pems: object): Promise<Socket> {
  const tls = await import("node:tls");
  const servername = isIP(host) ? undefined : host;
  const secure = tls.connect({ ...pems, socket, host, servername, ALPNProtocols: ["h2"] });
  await once(secure, "secureConnect");
  return secure;
}
