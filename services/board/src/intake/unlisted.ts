import type { Incoming } from "@postroom/broker/exchange";
import type { Connection } from "@postroom/broker/link/connection";
import type { Logger } from "pino";
import type { BoardConf } from "../conf.js";
import { isSessionName } from "../session/commands.js";
import { intakeSubjects, matchesAny, REQUEST_VERBS, sessionOfSubject, WRITE_VERBS } from "./subjects.js";

/** The replicas share this queue group, so each message goes to one of them. */
const QUEUE = "postroom-board-unlisted";
/** A session's name has at most 64 characters, dots included. */
const SESSION_WORDS_MAX = 32;

/** The parts of the intake that take what is heard here. */
export interface Takers {
  /** The subjects whose posts reach the board in another way. */
  listedSubjects(): readonly string[];
  post(message: Incoming): void;
  request(connection: Connection, request: Incoming, answer: (data: string) => void): void;
}

/**
 * Hears the sessions whose subjects intake_sessions does not cover. No stream can capture every dotted name:
 * `*.*.board.post` overlaps each KV bucket of the account. A subscription overlaps nothing, so with "*" in the
 * list they are taken this way, while the board runs. Without it they are only named in the log.
 */
export class UnlistedSessions {
  readonly #conf: BoardConf;
  readonly #log: Logger;
  readonly #takers: Takers;
  readonly #takesAll: boolean;
  readonly #listedRequests: readonly string[];
  /** The sessions that the log has named. */
  readonly #named = new Set<string>();
  #subscribed: { readonly connection: Connection; readonly ends: Array<() => void> } | undefined;
  #hasWarned = false;

  constructor(conf: BoardConf, log: Logger, takers: Takers) {
    this.#conf = conf;
    this.#log = log;
    this.#takers = takers;
    this.#takesAll = conf.intake_sessions.includes("*");
    this.#listedRequests = intakeSubjects(conf.intake_sessions, REQUEST_VERBS);
  }

  /** Subscribes on this connection, unless it has, to longer and longer names until the broker forbids one. */
  async subscribe(connection: Connection): Promise<void> {
    if (this.#subscribed?.connection === connection) return;
    const ends: Array<() => void> = [];
    this.#subscribed = { connection, ends };
    const verbs = this.#takesAll ? [...WRITE_VERBS, ...REQUEST_VERBS] : WRITE_VERBS;
    const listed = intakeSubjects(this.#conf.intake_sessions, verbs);
    let isDenied = false;
    const onDenied = (problem: string): void => {
      isDenied = true;
      this.#warnOfDenial(problem);
    };
    for (let words = 1; words <= SESSION_WORDS_MAX && !isDenied; words++) {
      const subjects = intakeSubjects([Array(words).fill("*").join(".")], verbs);
      for (const subject of subjects.filter((each) => !listed.includes(each))) {
        const end = connection.serve(subject, { queue: QUEUE, onDenied }, (message, answer) =>
          this.#receive(connection, message, answer),
        );
        ends.push(end);
      }
      await connection.flush();
    }
  }

  unsubscribe(): void {
    for (const end of this.#subscribed?.ends ?? []) end();
  }

  #receive(connection: Connection, message: Incoming, answer: (data: string) => void): void {
    const { subject } = message;
    const isRequest = REQUEST_VERBS.some((verb) => subject.endsWith(`.${verb}`));
    const listed = isRequest ? this.#listedRequests : this.#takers.listedSubjects();
    // A bucket's key may end as a board's subject does.
    if (subject.startsWith("$") || matchesAny(listed, subject)) return;
    if (isRequest) this.#takers.request(connection, message, answer);
    else {
      this.#name(sessionOfSubject(this.#conf.intake_sessions, subject)?.split(":")[0] ?? "");
      if (this.#takesAll) this.#takers.post(message);
    }
  }

  #name(session: string): void {
    const { intake_sessions, sessions_max } = this.#conf;
    if (this.#named.has(session) || this.#named.size >= sessions_max || !isSessionName(session)) return;
    this.#named.add(session);
    const fate = this.#takesAll ? "are kept only while the board runs" : "are dropped";
    const row = `intake_sessions|${[...intake_sessions, session].join(", ")}`;
    this.#log.warn({ session, row }, `NATS posts to this session ${fate}; list it in intake_sessions`);
  }

  #warnOfDenial(problem: string): void {
    if (!this.#hasWarned)
      this.#log.warn(
        { problem },
        "NATS posts to a session that intake_sessions does not list may go unheard",
      );
    this.#hasWarned = true;
  }
}
