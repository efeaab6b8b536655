import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import type { BrokerLink } from "../broker/link.js";
import { apiErrorOf } from "../broker/streams.js";
import { INTAKE } from "../monitoring/health-tracker.js";
import { RepeatingTask } from "../monitoring/repeating-task.js";
import type { Context } from "../session/context.js";
import type { Sessions } from "../session/sessions.js";
import { CapturedIntake } from "./captured.js";
import { Dispatcher } from "./dispatcher.js";
import { PlainIntake } from "./plain.js";

const JETSTREAM_NOT_FOR_ACCOUNT = 10039;

/** Starts taking posts from NATS, and gives the way to stop. It succeeds even if the broker is away. */
export async function startIntake(
  context: Context,
  sessions: Sessions,
  link: BrokerLink,
  host: Host,
): Promise<() => Promise<void>> {
  const dispatcher = new Dispatcher(context, sessions, host.log);
  const captured = new CapturedIntake(dispatcher, sessions);
  const plain = new PlainIntake(context, dispatcher);
  const backlog = (): number => captured.backlog + plain.backlog;
  sampledGauge(
    host.metrics,
    "postroom_board_intake_backlog",
    "NATS messages that wait for the board.",
    backlog,
  );

  const task = new RepeatingTask(context.health, INTAKE, { pauseMs: 0, retryMs: context.conf.nats_retry_ms });
  await task.start(async (signal) => {
    const broker = await link.broker();
    if (!plain.subscribed && broker.connection.info?.jetstream) {
      try {
        return await captured.round(broker, signal);
      } catch (error) {
        if (apiErrorOf(error) !== JETSTREAM_NOT_FOR_ACCOUNT) throw error;
      }
    }
    if (!plain.subscribed) host.log.warn("no JetStream, so posts published while the board is down are lost");
    await plain.round(broker, signal);
  });

  return async () => {
    await task.stop();
    // What is not purged now is recognised and purged after the next start.
    await link
      .broker()
      .then((broker) => captured.purge(broker))
      .catch(() => {});
  };
}
