import { join } from "node:path";
import { configure } from "@postroom/server/configure";
import { Health } from "@postroom/server/health";
import { pino } from "pino";
import { Registry } from "prom-client";
import { expect } from "vitest";
import { definition } from "../../services/board/src/definition.js";
import { HealthTracker } from "../../services/board/src/monitoring/health-tracker.js";
import { boardMetrics } from "../../services/board/src/monitoring/metrics.js";
import { openEmbeddedStore } from "../../services/board/src/record/embedded/store.js";
import { Sessions } from "../../services/board/src/session/sessions.js";
import { Sightings } from "../../services/board/src/session/sightings.js";
import { ViewBudget } from "../../services/board/src/session/view-budget.js";
import { repoRoot } from "../support/scope.js";

/** A board's sessions in this process, on a real embedded store that `wrap` may watch or make fail. */
export async function openSessionsOn(scope, rows, wrap) {
  const shipped = configure(definition, join(repoRoot, "conf/board.conf"), join(repoRoot, "conf/defaults"));
  const conf = { ...shipped.conf, store_root: scope.tempDir(), ...rows };
  const logged = [];
  const log = pino({ level: "debug" }, { write: (line) => logged.push(JSON.parse(line)) });
  const host = { log, health: new Health(log), fail: expect.unreachable };
  const store = await openEmbeddedStore(conf);
  scope.defer(() => store.close());
  const context = {
    conf,
    store: wrap(store),
    health: new HealthTracker(host, conf),
    metrics: boardMetrics(new Registry()),
    viewBudget: new ViewBudget(conf.view_bytes_max),
    sightings: new Sightings(),
    pulses: new Sightings(),
    unsavedBytes: 0,
    intakeLost: 0,
  };
  return { context, sessions: new Sessions(context), host, logged };
}
