import type { Incoming } from "@postroom/broker/exchange";
import type { Connection } from "@postroom/broker/link/connection";
import { limitReached, Refusal } from "@postroom/shared/refusal";
import pLimit from "p-limit";
import type { Logger } from "pino";
import type { BoardConf } from "../conf.js";
import { isSessionName, sessionName } from "../session/commands.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Sessions } from "../session/sessions.js";
import { readQuery } from "./payload.js";
import { queryAnswer } from "./query-answer.js";
import { intakeSubjects, REQUEST_VERBS, sessionOfSubject } from "./subjects.js";

/** The replicas share this queue group, so each request goes to one of them. */
const QUEUE = "postroom-board";
/** A requester chooses where its answer goes, and must not write to these with the board's permissions. */
const RESERVED_SUBJECT = /^(\$|postroom\.(chat|board-replicas)\b)|\.board\.([^.]+\.)?(post|register)$/;

/** Answers the `alive` and `query` requests that agents send over NATS. */
export class Responder {
  readonly #conf: BoardConf;
  readonly #sessions: Sessions;
  readonly #log: Logger;
  readonly #isRecording: () => boolean;
  readonly #queries = new Set<Promise<void>>();
  /** Answers are built one at a time, since each may be as large as the broker's max_payload. */
  readonly #building = pLimit(1);
  #subscribed: { readonly connection: Connection; readonly ends: Array<() => void> } | undefined;
  #hasWarned = false;

  constructor(conf: BoardConf, sessions: Sessions, log: Logger, isRecording: () => boolean) {
    this.#conf = conf;
    this.#sessions = sessions;
    this.#log = log;
    this.#isRecording = isRecording;
  }

  /** Subscribes on this connection, unless it has. The board works on if the broker forbids that. */
  async subscribe(connection: Connection): Promise<void> {
    if (this.#subscribed?.connection === connection) return;
    const options = { queue: QUEUE, onDenied: (problem: string) => this.#warnOfDenial(problem) };
    const ends = intakeSubjects(this.#conf.intake_sessions, REQUEST_VERBS).map((subject) =>
      connection.serve(subject, options, (request, answer) => this.receive(connection, request, answer)),
    );
    this.#subscribed = { connection, ends };
    await connection.flush();
  }

  async stop(): Promise<void> {
    for (const end of this.#subscribed?.ends ?? []) end();
    await Promise.all(this.#queries);
  }

  receive(
    connection: Connection,
    { subject, reply = "", data }: Incoming,
    answer: (data: string) => void,
  ): void {
    const name = sessionOfSubject(this.#conf.intake_sessions, subject);
    if (name === undefined || reply === "" || RESERVED_SUBJECT.test(reply)) return;
    if (subject.endsWith(".alive")) {
      if (isSessionName(name) && this.#isRecording()) answer("recording");
      return;
    }
    const query = this.#answerQuery(name, data, connection.greeting.payloadBytesMax)
      .catch((error: unknown) => JSON.stringify({ err: this.#problemOf(error) }))
      .then(answer)
      .finally(() => this.#queries.delete(query));
    this.#queries.add(query);
  }

  async #answerQuery(name: string, body: Uint8Array, bytesMax: number): Promise<string> {
    const { auth_tokens_file, tls_client_ca, allow_unauthenticated_queries, queries_max } = this.#conf;
    if ((auth_tokens_file || tls_client_ca) && !allow_unauthenticated_queries)
      throw new Refusal(
        "UNAUTHENTICATED",
        "a query carries no token; use gRPC, or set allow_unauthenticated_queries",
      );
    if (this.#queries.size >= queries_max)
      throw limitReached("queries_max", queries_max, "too many queries wait");
    const query = readQuery(body);
    return this.#sessions.use(sessionName(name), async (session) => {
      await session.sync();
      // The answer has no way to say that it is incomplete.
      if (!session.isWhole) throw storeUnavailable(session.problem);
      return this.#building(() => queryAnswer(session, query, bytesMax));
    });
  }

  #problemOf(error: unknown): string {
    if (error instanceof Refusal) return error.message;
    this.#log.error({ err: error }, "a query failed");
    return "internal error; the board's log has the cause";
  }

  #warnOfDenial(problem: string): void {
    if (!this.#hasWarned) this.#log.warn({ problem }, "not answering alive and query requests from NATS");
    this.#hasWarned = true;
  }
}
