import { expect } from "vitest";
import { until } from "../cluster/support.js";
import { brokerBin } from "../support/nats-binary.js";
import { startCluster } from "../support/nats-cluster.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { ordinalsOf, publish, startBoard, textsOf } from "./support.js";

const BUCKET = "KV_postroom-board-default";
const [OLD, NEW] = [brokerBin("oldest"), brokerBin("newest")];

/** Two replicas that race for every NATS post, and for posts of their own. */
async function startRace(scope, servers) {
  const rows = {
    store: "jetstream",
    nats_url: servers.map(({ url }) => url).join(),
    nats_replicas: servers.length,
  };
  const replicas = await Promise.all([startBoard(scope, rows), startBoard(scope, rows)]);
  const agent = await servers[0].connect();
  const { streams } = await agent.jetstreamManager();
  const sent = [];
  const info = () =>
    until("the bucket answers", async () => {
      const answer = await streams.info(BUCKET);
      return (servers.length === 1 || answer.cluster.leader) && answer;
    });

  const publishOne = () => publish(agent, "post", { text: `nats ${sent.push(`nats ${sent.length + 1}`)}` });
  const postOne = (replica) => {
    const ts = sent.push(`grpc ${sent.length + 1}`);
    const post = { text: `grpc ${ts}`, ts: BigInt(ts) };
    return until("a post is durable", async () => (await replica.post(post)).durable);
  };

  /** Keeps whole batches of both replicas in flight, so that one's write lands amid the other's. */
  async function race(rounds) {
    for (const replica of replicas) await replica.healthIs("SERVING");
    const postBatches = async (replica) => {
      for (const _ of range(1, rounds)) {
        for (const _ of range(1, 8)) publishOne();
        await Promise.all(range(1, 8).map(() => postOne(replica)));
      }
    };
    await Promise.all(replicas.map(postBatches));
    await expectAllStoredOnce();
  }

  async function expectAllStoredOnce() {
    for (const replica of replicas) {
      await expect.poll(async () => textsOf(await replica.posts()).sort()).toEqual(sent.toSorted());
      expect(ordinalsOf(await replica.posts())).toEqual(range(1, sent.length));
    }
    // A replica that finds the session already made renews it once, which saves the one pane that posts.
    expect((await info()).state.last_seq - sent.length).toBeOneOf([0, 1]);
    for (const { child } of servers) expect(child.stderr).not.toMatch(/critical write error/i);
  }

  const lead = (node) =>
    until(`n${node} leads the bucket`, async () => {
      if ((await info()).cluster.leader === `n${node}`) return true;
      await agent.request(`$JS.API.STREAM.LEADER.STEPDOWN.${BUCKET}`);
    });
  const isAtomic = async () => (await info()).config.allow_atomic === true;
  return { race, lead, isAtomic, expectAllStoredOnce };
}

test("racing replicas on the newest brokers store every post, in atomic batches", async ({ scope }) => {
  const { servers } = await startCluster(scope, { sync: false, bins: [NEW, NEW, NEW] });
  const { race, isAtomic } = await startRace(scope, servers);

  await race(30);

  expect(await isAtomic()).toBe(true);
});

test("the copies of a bucket stay alike when an old broker leads new ones", async ({ scope }) => {
  const { servers } = await startCluster(scope, { sync: false, bins: [NEW, NEW, OLD] });
  const { race, lead, isAtomic, expectAllStoredOnce } = await startRace(scope, servers);
  await race(1);

  await lead(2);
  await race(10);
  await lead(0);
  await expectAllStoredOnce();
  await race(3);
  expect(await isAtomic()).toBe(false);

  servers[2].bin = NEW;
  await servers[2].restart("SIGTERM");
  await lead(2);
  await until("batches are atomic", () => race(1).then(isAtomic));
});

test("a lone broker is upgraded under racing replicas", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false, bin: OLD });
  const { race, isAtomic } = await startRace(scope, [broker]);
  await race(10);

  broker.bin = NEW;
  await broker.restart("SIGTERM");
  await until("the bucket answers", () => isAtomic().then(() => true));
  await race(10);

  expect(await isAtomic()).toBe(true);
});
