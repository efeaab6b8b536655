import { setTimeout as delay } from "node:timers/promises";
import { API_CODE, failedWith } from "@postroom/broker/error";
import { findStream } from "@postroom/broker/jetstream/streams";
import type { Connection } from "@postroom/broker/link/connection";
import type { Link } from "@postroom/broker/link/link";
import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import type { Logger } from "pino";
import type { BoardConf } from "../conf.js";
import { INTAKE } from "../monitoring/health-tracker.js";
import { RepeatingTask } from "../monitoring/repeating-task.js";
import type { Context } from "../session/context.js";
import type { Sessions } from "../session/sessions.js";
import { CAPTURE_STREAM, CannotCapture } from "./capture-stream.js";
import { CapturedIntake } from "./captured.js";
import { Dispatcher } from "./dispatcher.js";
import { LossLedger } from "./loss-ledger.js";
import { PlainIntake } from "./plain.js";
import { Responder } from "./responder.js";
import { intakeSubjects, WRITE_VERBS } from "./subjects.js";
import { UnlistedSessions } from "./unlisted.js";

/**
 * - `captured`: from the stream that captures them.
 * - `plain`: by subscription, since the brokers have no JetStream.
 * - `off`: not at all, since the broker will not make that stream. The rest of the board works.
 */
type Mode = "captured" | "plain" | "off";

/** Takes posts from NATS, in the way that the brokers allow, and answers requests. */
export class Intake {
  readonly #conf: BoardConf;
  readonly #link: Link;
  readonly #log: Logger;
  readonly #captured: CapturedIntake;
  readonly #plain: PlainIntake;
  readonly #responder: Responder;
  readonly #unlisted: UnlistedSessions;
  /** They have a task of their own, since the other spends its time waiting for the stream. */
  readonly #unlistedPosts: PlainIntake;
  readonly #unlistedTask: RepeatingTask;
  readonly #task: RepeatingTask;
  #mode: Mode = "captured";
  #jetStreamAnswered = false;

  /** It succeeds even if the broker is away. It starts the link, unless the store has. */
  static async start(context: Context, sessions: Sessions, link: Link, host: Host): Promise<Intake> {
    const intake = new Intake(context, sessions, link, host);
    if (context.conf.store !== "jetstream") {
      // `report` does nothing, because a round of the intake runs into the same problem and reports it.
      await link.start({ probe: (connection) => intake.#probe(connection), report() {}, fail: host.fail });
    }
    await intake.#task.start((signal) => intake.#round(signal));
    intake.#unlistedTask.startLater((signal) => intake.#unlistedPosts.round(signal));
    return intake;
  }

  private constructor(context: Context, sessions: Sessions, link: Link, { log, metrics }: Host) {
    const { conf, health } = context;
    const dispatcher = new Dispatcher(context, sessions, log);
    this.#conf = conf;
    this.#link = link;
    this.#log = log;
    this.#captured = new CapturedIntake(conf, dispatcher, sessions, new LossLedger(context, sessions, log));
    this.#plain = new PlainIntake(context, dispatcher);
    this.#responder = new Responder(conf, sessions, log, () => this.#mode !== "off");
    this.#unlistedPosts = new PlainIntake(context, dispatcher);
    const plainSubjects = intakeSubjects(conf.intake_sessions, WRITE_VERBS);
    this.#unlisted = new UnlistedSessions(conf, log, {
      listedSubjects: () => (this.#mode === "captured" ? this.#captured.subjects : plainSubjects),
      post: (message) => this.#unlistedPosts.receive(message),
      request: (...request) => this.#responder.receive(...request),
    });

    this.#task = new RepeatingTask(health, INTAKE, 0, conf.nats_retry_ms);
    this.#unlistedTask = new RepeatingTask(health, "unlisted sessions", 0, conf.nats_retry_ms);
    const backlog = (): number => this.#captured.backlog + this.#plain.backlog + this.#unlistedPosts.backlog;
    sampledGauge(metrics, "postroom_board_intake_backlog", "NATS messages that wait for the board.", backlog);
  }

  async stop(): Promise<void> {
    await this.#task.stop();
    this.#unlisted.unsubscribe();
    await this.#unlistedTask.stop();
    // No stream holds these for the next start.
    const signal = AbortSignal.timeout(this.#conf.shutdown_grace_ms);
    while (this.#unlistedPosts.backlog > 0 && !signal.aborted)
      await this.#unlistedPosts.round(signal).catch(() => {});
    await this.#responder.stop();
    // What is not purged now is recognised and purged after the next start.
    await this.#link
      .connection()
      .then((connection) => this.#captured.purge(connection))
      .catch(() => {});
  }

  /**
   * Chooses between the stream and a subscription. In a cluster that has had JetStream, other brokers may
   * still be capturing, and a post taken both ways would be stored twice. So there the probe fails instead.
   */
  async #probe(connection: Connection): Promise<void> {
    const { greeting, clustered } = connection;
    // Asking a cluster that has no JetStream takes a while, and nothing may be missed meanwhile.
    if (this.#mode === "plain" && !greeting.jetstream) await this.#plain.subscribe(connection);
    try {
      if (greeting.jetstream || clustered) {
        await findStream(connection, CAPTURE_STREAM);
        this.#plain.unsubscribe();
        this.#jetStreamAnswered = true;
        if (this.#mode === "plain") this.#mode = "captured";
        return;
      }
    } catch (error) {
      const lacksJetStream = failedWith(error, API_CODE.noJetStream) || !greeting.jetstream;
      if (!lacksJetStream || (clustered && this.#jetStreamAnswered)) throw error;
    }
    if (this.#mode !== "plain")
      this.#log.warn("no JetStream, so posts published while the board is down are lost");
    this.#mode = "plain";
    await this.#plain.subscribe(connection);
  }

  async #round(signal: AbortSignal): Promise<void> {
    if (this.#plain.backlog > 0) return this.#plain.round(signal);
    if (this.#link.outage) throw new Error(this.#link.outage);
    if (this.#mode === "off") await delay(this.#conf.nats_probe_ms, undefined, { signal });
    const connection = await this.#link.connection();
    if (this.#mode !== "plain") await this.#capturedRound(connection, signal);
    if (this.#mode !== "off") await this.#unlisted.subscribe(connection);
    // Requests are answered only once posts are being taken, so that "recording" is never a false answer.
    await this.#responder.subscribe(connection);
    if (this.#mode === "plain") await this.#plain.round(signal);
  }

  async #capturedRound(connection: Connection, signal: AbortSignal): Promise<void> {
    try {
      await this.#captured.round(connection, signal);
      if (this.#mode !== "off") return;
      this.#mode = "captured";
      this.#log.info("taking posts from NATS");
    } catch (error) {
      if (!(error instanceof CannotCapture)) throw error;
      if (this.#mode !== "off") this.#log.error({ problem: error.message }, "not taking posts from NATS");
      this.#mode = "off";
    }
  }
}
