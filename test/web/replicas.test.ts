// Apart from page.test.ts, because a file that uses a broker is run again with the oldest one.

import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { startService } from "../support/service.js";
import { fleetOf, postTexts, ROWS, shows, test } from "./page/browser.js";
import { boardClient, startWeb } from "./support.js";

test("the page follows a board through the loss of a replica, and of the broker", async ({ scope, page }) => {
  const nats = await startNats(scope, { sync: false });
  const rows = { store: "jetstream", nats_url: nats.url, nats_retry_ms: 50, upkeep_ms: 50 };
  const first = await startService(scope, "board", rows);
  const second = await startService(scope, "board", rows);
  const { url } = await startWeb(scope, { board: `${first.address},${second.address}`, rows: ROWS });
  const fleet = fleetOf(boardClient(scope, second.address), url, "default");
  const sees = (...texts) => expect.poll(() => postTexts(page)).toEqual(texts);
  await fleet.post("w", "one");
  await page.goto(url);
  await sees("one");

  await first.child.kill();
  await fleet.post("w", "two");
  await sees("two", "one");

  await nats.kill();
  await fleet.post("w", "three");
  await shows(page, "Live-only");
  await sees("three", "two", "one");

  await nats.start();
  await shows(page, "Live");
  await fleet.post("w", "four");
  await sees("four", "three", "two", "one");
});
