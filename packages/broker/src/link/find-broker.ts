import { StartupError } from "@postroom/shared/startup-error";
import { printable } from "@postroom/shared/text";
import { problemOf } from "../error.js";
import type { Connection, Greeting } from "./connection.js";
import { TurnedAway } from "./dial.js";

/** What a service needs of a broker. */
export interface Needs {
  /** Why a broker will not do, if so. JetStream is asked about apart. */
  objection(greeting: Greeting): string | undefined;
  /** Whether to settle for a broker without JetStream when none with it answers. */
  readonly canDoWithoutJetStream: boolean;
}

/**
 * Dials the brokers in turn, and gives the first that will do. If none will, it throws: a StartupError where
 * waiting is unlikely to help, which is when one turned us away or all of them answer and are unfit.
 */
export async function findBroker(
  urls: readonly URL[],
  needs: Needs,
  connect: (url: URL) => Promise<Connection>,
): Promise<{ url: URL; connection: Connection }> {
  const problems: string[] = [];
  let turnedAway = false;
  let unfitCount = 0;
  let withoutJetStream: URL | undefined;
  for (const url of urls) {
    try {
      const connection = await connect(url);
      const objection = needs.objection(connection.greeting);
      if (!objection && connection.greeting.jetstream) return { url, connection };
      connection.close();
      if (!objection) withoutJetStream ??= url;
      // A single address may stand for a whole cluster, whose other brokers still have JetStream.
      if (objection || urls.length > 1 || !connection.clustered) unfitCount++;
      problems.push(`${url.host}: ${objection ?? "the broker has JetStream turned off"}`);
    } catch (error) {
      if (error instanceof StartupError) throw error;
      turnedAway ||= error instanceof TurnedAway;
      problems.push(`${url.host}: ${problemOf(error)}`);
    }
  }
  if (withoutJetStream && needs.canDoWithoutJetStream) {
    return { url: withoutJetStream, connection: await connect(withoutJetStream) };
  }
  const problem = printable(`cannot connect to nats_url ${problems.join("; ")}`);
  throw turnedAway || unfitCount === urls.length ? new StartupError(problem) : new Error(problem);
}
