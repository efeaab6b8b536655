import { Channel, type ChannelCredentials, type ChannelOptions, connectivityState } from "@grpc/grpc-js";
import { Unreachable } from "../errors.js";
import { PAUSE_MS_MAX, PAUSE_MS_MIN } from "./backoff.js";
import { dialProblem, type Route } from "./dial-problem.js";
import { proxyFor } from "./proxy.js";

export type WireCall = ReturnType<Channel["createCall"]>;

/** One server's address, and the channel to it. */
export class Replica {
  readonly address: string;
  readonly route: Route;
  /** Whether it has ever sent a response, and whether a call to it has ever failed. */
  answered = false;
  failed = false;
  readonly #credentials: ChannelCredentials;
  readonly #keepaliveMs: number;
  #channel: Channel | undefined;

  constructor(address: string, credentials: ChannelCredentials, keepaliveMs: number) {
    this.address = address;
    this.route = { proxy: proxyFor(address, process.env), tls: credentials._isSecure() };
    this.#credentials = credentials;
    this.#keepaliveMs = keepaliveMs;
  }

  createCall(path: string): WireCall {
    this.#channel ??= new Channel(`dns:${this.route.proxy?.address ?? this.address}`, this.#credentials, {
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
    return this.#channel.createCall(path, Infinity, null, null, null);
  }

  /**
   * Calls `giveUp` if the channel is still connecting after the keepalive time: the kernel accepts
   * connections for a frozen server, and grpc-js would wait on one for ever. Gives the function that
   * calls the check off.
   */
  unlessConnected(giveUp: (error: Error) => void): () => void {
    const channel = this.#channel;
    if (channel?.getConnectivityState(false) === connectivityState.READY) return () => {};
    const timer = setTimeout(() => {
      if (channel?.getConnectivityState(false) === connectivityState.READY) return;
      giveUp(
        new Unreachable(this.address, dialProblem(`no answer within ${this.#keepaliveMs} ms`, this.route)),
      );
      if (channel === this.#channel) this.disconnect();
    }, this.#keepaliveMs);
    return () => clearTimeout(timer);
  }

  disconnect(): void {
    this.#channel?.close();
    this.#channel = undefined;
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
