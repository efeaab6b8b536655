// What a busy board costs the web page, at 1440 by 900 in headless Chromium with no GPU. The board holds 5,000 posts
// and gets 100 more a second, while someone types ten keys a second, in rounds of 16 s. The heap is read after a
// garbage collection, and the run fails if the feed has fallen three seconds behind.

import { setTimeout as delay } from "node:timers/promises";
import { range } from "../../support/range.js";
import { startService } from "../../support/service.js";
import { launchBrowser } from "../../web/launch-browser.js";
import { boardClient, startWeb } from "../../web/support.js";
import { median } from "../measure.js";

const [POSTS, PER_SECOND, KEYS_A_SECOND, BUSY_MAX] = [5000, 100, 10, 0.3];
const NOTE = "Moved the **token table** into `src/lexer.ts`, and ran the suite again. Nothing else changed. ";
const REPORT = `## Result\n\n${NOTE}\n\n- one test is slow\n- two are new\n\n\`\`\`ts\n${"const next = lexer.peek();\n".repeat(6)}\`\`\`\n`;

/** Every fifth post starts a thread, and the next four reply to it. */
function posterOf(board, agents, text) {
  let made = 0;
  return () => {
    const index = made++;
    const first = index - (index % 5);
    const [paneId, threadId] = [`agent-${index % agents}`, `agent-${first % agents}/${first}`];
    return board.post({ paneId, persona: paneId, threadId, kind: "note", text: text + index });
  };
}

/** Open questions, and a plan whose first tasks are held. */
async function addWork(board, { agents, questions, tasks }) {
  for (const n of range(1, questions))
    await board.post({ paneId: `asker-${n}`, kind: "question", threadId: `asker-${n}/q`, text: NOTE });
  const plan = range(1, tasks).map((n) => ({ id: `t${n}`, title: `Task ${n}`, files: [`src/${n}.ts`] }));
  await board.addTasks({ paneId: "lead", tasks: plan });
  for (const n of range(1, agents)) await board.takeTask({ paneId: `agent-${n - 1}`, unseenMs: 0 });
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

async function typeUnderLoad(scope, { rounds, seconds }, { text, ...fleet }) {
  const { address } = await startService(scope, "board");
  const board = boardClient(scope, address);
  const { url } = await startWeb(scope, { board: address });
  const post = posterOf(board, fleet.agents, text);
  if (fleet.tasks) await addWork(board, fleet);
  for (const _ of range(1, POSTS / 250)) await Promise.all(range(1, 250).map(post));
  const page = await (await launchBrowser(scope)).newPage({ viewport: { width: 1440, height: 900 } });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  await page.goto(url);
  await page.locator(".entry").first().waitFor();
  const drawnMs = await page.evaluate("performance.now()");

  const flood = setInterval(() => range(1, PER_SECOND / 20).map(() => post().catch(() => {})), 50);
  scope.defer(() => clearInterval(flood));
  await page.evaluate(noteKeyTimes);
  await page.getByRole("textbox", { name: "Post to the board" }).focus();
  const shares = [];
  for (const _ of range(1, rounds)) {
    const [cpuBefore, startMs] = [await cpuSeconds(devtools), performance.now()];
    for (const _ of range(1, 4 * seconds * KEYS_A_SECOND))
      await Promise.all([page.keyboard.press("x"), delay(1000 / KEYS_A_SECOND)]);
    shares.push(((await cpuSeconds(devtools)) - cpuBefore) / ((performance.now() - startMs) / 1000));
  }
  const newest = Number(await page.locator(".feed .post").first().getAttribute("data-ordinal"));
  const { ordinal } = await post();
  if (ordinal - newest > 3 * PER_SECOND)
    throw new Error(`the feed shows #${newest}, and the board has #${ordinal}`);

  const times = (await page.evaluate("keyTimes")).sort((a, b) => a - b);
  await devtools.send("HeapProfiler.collectGarbage");
  return {
    busy: median(shares),
    busyMax: BUSY_MAX,
    keyMs: median(times),
    keyP99Ms: times[Math.floor(0.99 * (times.length - 1))],
    drawnMs,
    elements: await page.locator("*").count(),
    heapBytes: (await devtools.send("Runtime.getHeapUsage")).usedSize,
  };
}

export const pageCosts = [
  ["the page: 44 agents, short posts", { agents: 44, text: NOTE }],
  [
    "the page: 300 agents, 30 questions, 1,000 tasks, long posts",
    { agents: 300, questions: 30, tasks: 1000, text: REPORT },
  ],
].map(([title, fleet]) => ({ title, run: async (scope, plan) => [await typeUnderLoad(scope, plan, fleet)] }));
