import { Link } from "@postroom/broker/link/link";
import { unsafeVersion } from "@postroom/broker/version";
import { BoardService } from "@postroom/contracts/board";
import { sampledGauge } from "@postroom/server/metrics";
import { routesOf } from "@postroom/server/rpc/handlers";
import type { Host, OpenService } from "@postroom/server/service";
import type { BoardConf } from "./conf.js";
import { Intake } from "./intake/intake.js";
import { HealthTracker } from "./monitoring/health-tracker.js";
import { boardMetrics } from "./monitoring/metrics.js";
import { RepeatingTask } from "./monitoring/repeating-task.js";
import { openEmbeddedStore } from "./record/embedded/store.js";
import { JetStreamStore } from "./record/jetstream/store.js";
import { NoStore } from "./record/none.js";
import type { RecordStore } from "./record/record.js";
import { boardHandlers } from "./rpc/handlers.js";
import type { Context } from "./session/context.js";
import { DeathWatch } from "./session/death-watch.js";
import { Sessions } from "./session/sessions.js";
import { Sightings } from "./session/sightings.js";
import { Tender } from "./session/tender.js";
import { ViewBudget } from "./session/view-budget.js";

/** On JetStream, the posts of a session with tasks expire only at a sweep. */
const SWEEPS_PER_RETENTION = 2;

/** Puts the board's parts together. They are closed in reverse order, also if one fails to open. */
export async function openBoard(
  conf: BoardConf,
  host: Host,
  openStore = openConfiguredStore,
): Promise<OpenService> {
  const health = new HealthTracker(host, conf);
  const link = new Link(conf, "postroom-board", {
    objection: ({ version }) =>
      conf.nats_replicas > 1 ? unsafeVersion(version, "nats_replicas above 1") : undefined,
    // The store and intake each find out by their probes whether they can work with such a broker.
    canDoWithoutJetStream: true,
  });
  const undo: Array<() => Promise<void>> = [async () => link.close()];
  const close = async (): Promise<void> => {
    for (const step of undo.toReversed()) await step();
  };
  try {
    const store = await openStore(conf, link, health);
    undo.push(() => store.close());

    const viewBudget = new ViewBudget(conf.view_bytes_max);
    const metrics = boardMetrics(host.metrics);
    const context: Context = {
      conf,
      store,
      health,
      metrics,
      viewBudget,
      sightings: new Sightings(),
      pulses: new Sightings(),
      unsavedBytes: 0,
      intakeLost: 0,
    };
    const sessions = new Sessions(context);
    sampledGauge(
      host.metrics,
      "postroom_board_sessions_loaded",
      "Sessions in memory.",
      () => sessions.loadedCount,
    );
    sampledGauge(
      host.metrics,
      "postroom_board_unsaved_bytes",
      "Writes that wait for the store, of unsaved_bytes_max.",
      () => context.unsavedBytes,
    );
    sampledGauge(
      host.metrics,
      "postroom_board_view_bytes",
      "What all sessions hold in memory, of view_bytes_max.",
      () => viewBudget.usedBytes,
    );
    undo.push(async () => {
      const unsaved = await sessions.close();
      if (unsaved.length > 0) host.log.error({ sessions: unsaved }, "live-only writes were not stored");
    });

    const sweepMs = Math.min(conf.sweep_ms, (conf.retention_seconds * 1000) / SWEEPS_PER_RETENTION);
    const sweeping = new RepeatingTask(health, "sweep", sweepMs, conf.upkeep_ms);
    // A broker's failures are the link's to report, and a start does not wait for a sweep of its buckets.
    await sweeping.start(async () =>
      conf.store === "jetstream" ? void sessions.sweep().catch(() => {}) : sessions.sweep(),
    );
    undo.push(() => sweeping.stop());

    const upkeep = new RepeatingTask(health, "upkeep", conf.upkeep_ms, conf.upkeep_ms);
    await upkeep.start(() => sessions.upkeep());
    undo.push(() => upkeep.stop());

    const deaths = new DeathWatch(context, sessions);
    const watching = new RepeatingTask(health, "death watch", deaths.pauseMs, conf.upkeep_ms);
    await watching.start(() => deaths.look());
    undo.push(() => watching.stop());

    const tender = new Tender(context, sessions, deaths);
    undo.push(() => tender.stop());
    const tending = new RepeatingTask(health, "tending", tender.pauseMs, conf.upkeep_ms);
    tending.startLater(() => tender.look());
    undo.push(() => tending.stop());

    if (conf.nats_url.length > 0 && conf.intake_sessions.length > 0) {
      const intake = await Intake.start(context, sessions, link, host);
      undo.push(() => intake.stop());
    }
    return { routes: routesOf(BoardService, boardHandlers(conf, sessions)), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function openConfiguredStore(conf: BoardConf, link: Link, health: HealthTracker): Promise<RecordStore> {
  if (conf.store === "none") return new NoStore(conf);
  return conf.store === "embedded" ? openEmbeddedStore(conf) : JetStreamStore.open(conf, link, health);
}
