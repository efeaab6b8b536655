import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import type { BrokerLink } from "../broker/link.js";
import { apiErrorOf } from "../broker/streams.js";
import { Chore } from "../chore.js";
import type { Context } from "../session/context.js";
import type { Sessions } from "../session/sessions.js";
import { INTAKE } from "../vitals.js";
import { CapturedIntake } from "./captured.js";
import { Delivery } from "./deliver.js";
import { PlainIntake } from "./plain.js";

const JETSTREAM_NOT_FOR_ACCOUNT = 10039;

/** Starts taking posts from NATS, and gives the way to stop. It succeeds even if the broker is away. */
export async function startIntake(
  context: Context,
  sessions: Sessions,
  link: BrokerLink,
  host: Host,
): Promise<() => Promise<void>> {
  const delivery = new Delivery(context, sessions, host.log);
  const captured = new CapturedIntake(delivery, sessions);
  const plain = new PlainIntake(context, delivery);
  const backlog = (): number => captured.backlog + plain.backlog;
  sampledGauge(
    host.metrics,
    "postroom_board_intake_backlog",
    "NATS messages that wait for the board.",
    backlog,
  );

  const chore = new Chore(context.vitals, INTAKE, { pauseMs: 0, retryMs: context.conf.nats_retry_ms });
  await chore.start(async (signal) => {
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
    await chore.stop();
    // What is not purged now is recognised and purged after the next start.
    await link
      .broker()
      .then((broker) => captured.purge(broker))
      .catch(() => {});
  };
}
