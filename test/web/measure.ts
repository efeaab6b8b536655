// How the page does with 5,000 posts and 100 more a second. Run with: node --import tsx test/web/measure.ts

import { setTimeout as delay } from "node:timers/promises";
import { range } from "../support/range.js";
import { Scope } from "../support/scope.js";
import { startService } from "../support/service.js";
import { launchBrowser } from "./launch-browser.js";
import { boardClient, startWeb } from "./support.js";

const [AGENTS, POSTS, PER_SECOND, ROUNDS, KEYS_A_ROUND, KEY_PAUSE_MS] = [44, 5000, 100, 3, 150, 100];
const TEXT = "Moved the **token table** into `src/lexer.ts`, and ran the suite again. Nothing else changed. ";

let made = 0;
/** Every fifth post starts a thread, and the next four reply to it. */
function post(board) {
  const index = made++;
  const first = index - (index % 5);
  const [paneId, threadId] = [`agent-${index % AGENTS}`, `agent-${first % AGENTS}/${first}`];
  return board.post({ paneId, persona: paneId, threadId, kind: "note", text: TEXT + index });
}

/** The milliseconds from a key press until the frame after it has been drawn, as the page's own clock has them. */
function noteKeyTimes() {
  window.keyTimes = [];
  addEventListener("keydown", ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() => window.keyTimes.push(performance.now() - timeStamp))),
  );
}

/** The CPU seconds of the page's main thread so far, which other work on the machine does not add to. */
async function cpuSeconds(devtools) {
  const { metrics } = await devtools.send("Performance.getMetrics");
  return metrics.find(({ name }) => name === "ThreadTime").value;
}

const scope = new Scope();
try {
  const { address } = await startService(scope, "board");
  const board = boardClient(scope, address);
  const { url } = await startWeb(scope, { board: address });
  while (made < POSTS) await Promise.all(range(1, 250).map(() => post(board)));
  const page = await (await launchBrowser(scope)).newPage({ viewport: { width: 1440, height: 900 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");

  await page.goto(url);
  await page.locator(".entry").first().waitFor();
  console.log(`the feed is drawn after ${Math.round(await page.evaluate("performance.now()"))} ms`);

  const flood = setInterval(() => range(1, PER_SECOND / 20).map(() => post(board).catch(() => {})), 50);
  scope.defer(() => clearInterval(flood));
  await page.evaluate(noteKeyTimes);
  await page.getByRole("textbox", { name: "Post to the board" }).focus();
  for (const _ of range(1, ROUNDS)) {
    const [cpuBefore, startMs] = [await cpuSeconds(devtools), performance.now()];
    for (const _ of range(1, KEYS_A_ROUND))
      await Promise.all([page.keyboard.press("x"), delay(KEY_PAUSE_MS)]);
    const busy = ((await cpuSeconds(devtools)) - cpuBefore) / ((performance.now() - startMs) / 1000);
    const times = (await page.evaluate("keyTimes.splice(0)")).sort((a, b) => a - b);
    const at = (share) => Math.round(times[Math.floor(share * (times.length - 1))]);
    await devtools.send("HeapProfiler.collectGarbage");
    const { usedSize } = await devtools.send("Runtime.getHeapUsage");
    const elements = await page.locator("*").count();
    console.log(
      `${made} posts: a key takes ${at(0.5)} ms, p99 ${at(0.99)} ms; ` +
        `main thread ${Math.round(busy * 100)}% busy; ${elements} elements; ${(usedSize / 2 ** 20).toFixed(1)} MiB of heap`,
    );
  }
} finally {
  await scope.close();
}
