import { Channel, type ChannelCredentials, type ChannelOptions } from "@grpc/grpc-js";
import { Unreachable } from "../errors.js";
import { PAUSE_MS_MAX, PAUSE_MS_MIN } from "./backoff.js";
import { dialProblem, type Route } from "./dial-problem.js";
import { Link } from "./link.js";
import { proxyFor } from "./proxy.js";

/** One server's address, and the connections to it. */
export class Replica {
  readonly address: string;
  readonly route: Route;
  /** Whether it has ever sent a response, and whether a call to it has ever failed. */
  answered = false;
  failed = false;
  readonly #credentials: ChannelCredentials;
  readonly #keepaliveMs: number;
  #links: Link[] = [];

  constructor(address: string, credentials: ChannelCredentials, keepaliveMs: number) {
    this.address = address;
    this.route = { proxy: proxyFor(address, process.env), tls: credentials._isSecure() };
    this.#credentials = credentials;
    this.#keepaliveMs = keepaliveMs;
  }

  /** The oldest link that has a place for another call, or else a new one. */
  link(): Link {
    const found = this.#links.find(({ places }) => places > 0);
    if (found) return found;
    const link = new Link(this.#newChannel());
    this.#links.push(link);
    return link;
  }

  /** Says that a call has ended. Of two idle links, only the one with more places is kept. */
  ended(link: Link, cancelled: boolean): void {
    link.ended(cancelled);
    if (!link.idle || !this.#links.includes(link)) return;
    const spare = this.#links.find((other) => other !== link && other.idle);
    if (spare) this.#drop(spare.places < link.places ? spare : link);
  }

  /**
   * Calls `giveUp` if the link is still connecting after the keepalive time: the kernel accepts
   * connections for a frozen server, and grpc-js would wait on one for ever. Gives the function that
   * calls the check off.
   */
  unlessConnected(link: Link, giveUp: (error: Error) => void): () => void {
    if (link.connected) return () => {};
    const timer = setTimeout(() => {
      if (link.connected) return;
      giveUp(
        new Unreachable(this.address, dialProblem(`no answer within ${this.#keepaliveMs} ms`, this.route)),
      );
      this.#drop(link);
    }, this.#keepaliveMs);
    return () => clearTimeout(timer);
  }

  disconnect(): void {
    for (const link of this.#links) this.#drop(link);
  }

  #drop(link: Link): void {
    if (!this.#links.includes(link)) return;
    this.#links = this.#links.filter((other) => other !== link);
    link.close();
  }

  #newChannel(): Channel {
    return new Channel(`dns:${this.route.proxy?.address ?? this.address}`, this.#credentials, {
      ...this.#proxyOptions(),
      // By default grpc-js shares one connection among all the channels of a process.
      "grpc.use_local_subchannel_pool": 1,
      "grpc.enable_channelz": 0,
      "grpc.enable_retries": 0,
      "grpc.service_config_disable_resolution": 1,
      "grpc.keepalive_time_ms": this.#keepaliveMs,
      "grpc.keepalive_timeout_ms": this.#keepaliveMs,
      "grpc.initial_reconnect_backoff_ms": PAUSE_MS_MIN,
      "grpc.max_reconnect_backoff_ms": PAUSE_MS_MAX,
      // Room for the next frame to arrive while the caller works through this one.
      "grpc-node.flow_control_window": 1024 * 1024,
      // The server bounds its frames. A limit here would look like a reset, and be retried for ever.
      "grpc.max_receive_message_length": -1,
    });
  }

  /** grpc-js is told the route. Left to choose, it sends loopback to the proxy and misreads no_proxy. */
  #proxyOptions(): ChannelOptions {
    const { proxy } = this.route;
    return {
      "grpc.enable_http_proxy": 0,
      ...(proxy && {
        "grpc.http_connect_target": `dns:${this.address}`,
        "grpc.default_authority": this.address,
      }),
      ...(proxy?.login && { "grpc.http_connect_creds": proxy.login }),
    };
  }
}
