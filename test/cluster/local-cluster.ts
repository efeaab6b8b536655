import { createWriteStream, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { BoardService } from "@postroom/contracts/board";
import { ChatStoreService } from "@postroom/contracts/chat";
import { Command } from "commander";
import { Child } from "../support/child.js";
import { clusteredBrokerEnv, natsServerBin } from "../support/nats-binary.js";
import { ROUTES_BOUND } from "../support/nats-cluster.js";
import { freePort, repoRoot, Scope } from "../support/scope.js";
import { postroomBin } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";
import { until } from "./support.js";

const CONF_DIR = join(repoRoot, "conf", "cluster");
const BROKER_PORTS = [4222, 4223, 4224];
const ROUTE_PORTS = [6222, 6223, 6224];
const SERVICES = [
  ["chat-store", ChatStoreService, "chatstore.conf", "POSTROOM_CHAT_STORE_LISTEN", [50051, 50053]],
  ["board", BoardService, "board.conf", "POSTROOM_BOARD_LISTEN", [50052, 50054]],
];

const options = new Command("npm run cluster --")
  .description("Runs conf/cluster on loopback: three brokers and two replicas of each service.")
  .option("--dir <folder>", "where the data and logs are kept", join(repoRoot, "data", "cluster"))
  .option("--free-ports", "use any free ports instead of the usual ones")
  .parse()
  .opts();
const dir = resolve(options.dir);
const scope = new Scope();
const addressOf = await chooseAddresses();
const interrupted = new Promise((stop) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
});

try {
  copyConf();
  // All start at once, so that nothing is launched after an interrupt. Replicas wait for their brokers.
  const ready = Promise.all([startBrokers(), ...SERVICES.map(startReplicas)]);
  if (await Promise.race([ready.then(announce), interrupted.then(() => false)])) await interrupted;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
await scope.close();
process.exit();

async function chooseAddresses() {
  const addresses = new Map();
  for (const port of [...BROKER_PORTS, ...ROUTE_PORTS, ...SERVICES.flatMap((service) => service.at(-1))]) {
    addresses.set(port, `127.0.0.1:${options.freePorts ? await freePort() : port}`);
  }
  return (port) => addresses.get(Number(port));
}

function copyConf() {
  mkdirSync(dir, { recursive: true });
  for (const name of readdirSync(CONF_DIR)) {
    const text = readFileSync(join(CONF_DIR, name), "utf8");
    writeFileSync(
      join(dir, name),
      text.replaceAll(/127\.0\.0\.1:(\d+)/g, (_, port) => addressOf(port)),
    );
  }
}

function launch(name, command, args, env) {
  const child = new Child(scope, command, args, { cwd: dir, env });
  const log = createWriteStream(join(dir, `${name}.log`));
  for (const output of [child.process.stdout, child.process.stderr]) output.pipe(log, { end: false });
  scope.defer(() => child.kill("SIGTERM"));
  return child;
}

function startBrokers() {
  const bin = natsServerBin();
  const start = async (port, index) => {
    const name = `nats-${index + 1}`;
    const child = launch(name, bin, ["-c", `${name}.conf`], clusteredBrokerEnv(bin));
    await child.printed(ROUTES_BOUND);
    return { name, address: `nats://${addressOf(port)}`, pid: child.process.pid };
  };
  return Promise.all(BROKER_PORTS.map(start));
}

function startReplicas([service, descriptor, confFile, listenVariable, ports]) {
  const start = async (port, index) => {
    const [name, address] = [`${service}-${index + 1}`, addressOf(port)];
    const args = [postroomBin, "serve", service, "--conf", confFile];
    const child = launch(name, process.execPath, args, { [listenVariable]: address });
    await child.printed(/"msg":"listening"/);
    const { health } = stockClient(scope, descriptor, address);
    await until(`${name} is serving`, async () => (await health()) === "SERVING");
    return { name, address, pid: child.process.pid };
  };
  return Promise.all(ports.map(start));
}

function announce(groups) {
  for (const { name, address, pid } of groups.flat()) {
    console.log(`${name.padEnd(14)}${address.padEnd(25)}pid ${pid}`);
  }
  console.log(`\nThe cluster is ready. Data and logs are in ${dir}. Ctrl-C stops it.`);
  return true;
}
