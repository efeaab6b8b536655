import { once } from "node:events";
import { BoardClient, ChatClient, type ClientOptions } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import { reachesBeyondLoopback, type WebConf } from "./conf.js";
import { Failure } from "./problem.js";
import type { ServiceName } from "./protocol/common.js";

/** Where a service is. It has no token: every call is made with the token of the person who asked for it. */
export interface Target {
  readonly addresses: readonly string[];
  readonly tls: ClientOptions["tls"];
  /** The whole path of the file that vouches for the service, unless a public authority does. */
  readonly caFile?: string | undefined;
}

export type Targets = Partial<Record<ServiceName, Target>>;

interface Client {
  close(): Promise<void>;
}

/** One service, as the page's server reaches it. */
export class Upstream<C extends Client> {
  readonly name: ServiceName;
  readonly target: Target | undefined;
  /** Why anyone who reaches the page would gain rights, unless the service asks for tokens. */
  readonly exposure: string | undefined;
  readonly #conf: WebConf;
  readonly #connect: (options: ClientOptions) => C;
  /** A cheap read, by which to learn whether the service asks for tokens. */
  readonly #probe: (client: C) => Promise<unknown>;
  /** The replica to try first: the one after the last that failed. */
  #turn = 0;

  constructor(
    name: ServiceName,
    targets: Targets,
    conf: WebConf,
    connect: (options: ClientOptions) => C,
    probe: (client: C) => Promise<unknown>,
  ) {
    this.name = name;
    this.target = targets[name];
    this.exposure = this.target && exposureOf(conf, this.target);
    this.#conf = conf;
    this.#connect = connect;
    this.#probe = probe;
  }

  /** Runs `work` with a client that has this token. No client, and so no token, outlives its request. */
  async use<T>(token: string, work: (client: C) => Promise<T>, onRetry?: (error: Error) => void): Promise<T> {
    // This is asked each time, since the service may have been started again without tokens.
    if (this.exposure && !(await this.asksForTokens())) {
      throw new Failure("forbidden", `${this.name} asks for no token, and ${this.exposure}`);
    }
    return this.#use(token, work, onRetry);
  }

  /** Throws unless the service takes this token. It asks its store only after that, so the store may be failing. */
  async checkToken(token: string): Promise<void> {
    const storeFailed = new AbortController();
    await this.use(
      token,
      (client) => Promise.race([this.#probe(client), once(storeFailed.signal, "abort")]),
      (error) => {
        if (isRefusal(error, "STORE_UNAVAILABLE")) storeFailed.abort();
      },
    );
  }

  /** Throws if the service cannot be reached. */
  async asksForTokens(): Promise<boolean> {
    try {
      await this.#use("", this.#probe);
      return false;
    } catch (error) {
      if (isRefusal(error, "UNAUTHENTICATED")) return true;
      throw error;
    }
  }

  /** Throws if the address or the TLS files cannot be used. */
  async checkTarget(): Promise<void> {
    if (this.target) await this.#use("", async () => {});
  }

  async #use<T>(
    token: string,
    work: (client: C) => Promise<T>,
    onRetry?: (error: Error) => void,
  ): Promise<T> {
    if (!this.target) throw new Failure("absent", `this page was started without ${this.name}`);
    const { addresses, tls } = this.target;
    let turn = this.#turn;
    const client = this.#connect({
      address: [...addresses.slice(turn), ...addresses.slice(0, turn)],
      tls,
      token,
      timeoutMs: this.#conf.call_timeout_ms,
      waitForServer: false,
      onRetry: (error) => {
        turn = (turn + 1) % addresses.length;
        this.#turn = turn;
        onRetry?.(error);
      },
    });
    try {
      return await work(client);
    } finally {
      await client.close();
    }
  }
}

export interface Upstreams {
  readonly board: Upstream<BoardClient>;
  readonly chat: Upstream<ChatClient>;
}

/** Refuses to start a page that would let in people whom the services would not. */
export async function openUpstreams(conf: WebConf, targets: Targets): Promise<Upstreams> {
  const board = new Upstream(
    "board",
    targets,
    conf,
    (options) => new BoardClient(options),
    (client) => client.listSessions({ pageSize: 1 }).next(),
  );
  const chat = new Upstream(
    "chat-store",
    targets,
    conf,
    (options) => new ChatClient(options),
    (client) => client.listRooms({ pageSize: 1 }).next(),
  );
  for (const upstream of [board, chat]) await upstream.checkTarget();

  const exposed = [board, chat].filter(({ exposure }) => exposure);
  const answers = await Promise.all(exposed.map((upstream) => upstream.asksForTokens().catch(messageOf)));
  const open = exposed[answers.indexOf(false)];
  if (open || (exposed.length > 0 && !answers.includes(true))) {
    const why = open
      ? `${open.name} asks for no token`
      : `no service is seen to ask for tokens (${answers[0]})`;
    throw new StartupError(
      `${(open ?? exposed[0])?.exposure}, and ${why}; give the services an auth_tokens_file, ` +
        "or set the page's tls_client_ca or allow_unauthenticated|true",
    );
  }
  return { board, chat };
}

function exposureOf(conf: WebConf, { tls }: Target): string | undefined {
  if (conf.tls_client_ca || conf.allow_unauthenticated) return undefined;
  if (reachesBeyondLoopback(conf)) return "the page reaches beyond loopback";
  return typeof tls === "object" && tls.cert ? "the page would lend its client certificate" : undefined;
}
