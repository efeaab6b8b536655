import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { ConfiguredService } from "@postroom/server/configure";
import type { StartCaller } from "@postroom/server/serve";
import type { WebConf } from "@postroom/web/conf";
import type { Target } from "@postroom/web/upstream";
import { type Command, Option } from "commander";
import { tlsOptions } from "../remote.js";
import { type TlsFlags, tlsOf } from "../remote-flags.js";

const LOCAL_CONF = join("conf", "web.conf");
const HELP = `
The --tls options are for reaching the services. The page's own TLS and limits are rows of conf/web.conf.
POSTROOM_TOKEN is not used: where the services ask for tokens, the page asks each person for theirs.

Examples:
  postroom web
  postroom web --listen 127.0.0.1:9000 --board b1:50052,b2:50052 --chat none`;

interface Flags extends TlsFlags {
  readonly listen?: string;
  readonly publicUrl?: string;
  readonly allowUnauthenticated?: boolean;
  readonly conf?: string;
  readonly board: string;
  readonly chat: string;
}

/** `shippedDir` is the package's own conf folder. The page's code is loaded only when it is asked for. */
export function addWebCommand(program: Command, shippedDir: string): void {
  const command = program
    .command("web")
    .description("serve a live page of the board and the rooms, for services that run elsewhere")
    .addHelpText("after", HELP)
    .option("--listen <host:port>", "the page's address (default: 127.0.0.1:8052)")
    .addOption(addressOption("--board", "POSTROOM_BOARD_ADDRESS", "127.0.0.1:50052"))
    .addOption(addressOption("--chat", "POSTROOM_CHAT_ADDRESS", "127.0.0.1:50051"))
    .option("--public-url <link>", "the link by which people reach it through a proxy")
    .option("--allow-unauthenticated", "listen beyond loopback although the services ask for no token")
    .option("--conf <file>", `its conf file (default: ./${LOCAL_CONF}, if there is one)`);
  for (const option of tlsOptions()) command.addOption(option);

  command.action(async (flags: Flags) => {
    const conf = await loadConf(shippedDir, flags.conf, [
      ["listen", "--listen", flags.listen],
      ["public_url", "--public-url", flags.publicUrl],
      ["allow_unauthenticated", "--allow-unauthenticated", flags.allowUnauthenticated?.toString()],
    ]);
    const tls = tlsOf(flags);
    const caFile = wholePath(flags.tlsCa);
    const target = (list: string): Target | undefined =>
      list === "none" ? undefined : { addresses: list.split(",").filter((part) => part.trim()), tls, caFile };
    const { startWeb } = await import("@postroom/web/start-web");
    const { serve } = await import("@postroom/server/serve");
    await serve([], () => startWeb(conf, { board: target(flags.board), "chat-store": target(flags.chat) }));
  });
}

/** Checks the page's conf, and gives what starts it once these services of the same process listen. */
export async function pageBeside(
  services: readonly ConfiguredService[],
  listen: string | undefined,
  shippedDir: string,
): Promise<StartCaller> {
  const conf = await loadConf(shippedDir, undefined, [["listen", "--web-listen", listen]]);
  const { POSTROOM_TLS_CA: tlsCa, POSTROOM_TLS_CERT: tlsCert, POSTROOM_TLS_KEY: tlsKey } = process.env;
  const tls = tlsOf({ tlsCa, tlsCert, tlsKey }) || {};
  const { targetsOf, withServicesTls } = await import("@postroom/web/beside-services");
  const { startWeb } = await import("@postroom/web/start-web");
  return (running) => {
    const neighbours = running.map(({ name, address }, index) => ({
      name,
      address,
      conf: (services[index] as ConfiguredService).conf,
    }));
    return startWeb(withServicesTls(conf, neighbours), targetsOf(neighbours, tls, wholePath(tlsCa)));
  };
}

function wholePath(file: string | undefined): string | undefined {
  return file && file !== "-" ? resolve(file) : undefined;
}

function addressOption(flag: string, variable: string, address: string): Option {
  return new Option(`${flag} <host:port>`, 'the service; commas between replicas, or "none"')
    .env(variable)
    .default(address);
}

async function loadConf(
  shippedDir: string,
  file: string | undefined,
  flags: ReadonlyArray<readonly [row: string, flag: string, value: string | undefined]>,
): Promise<WebConf> {
  const { loadWebConf } = await import("@postroom/web/conf");
  return loadWebConf(
    join(shippedDir, "defaults", "web.conf"),
    file ?? (existsSync(LOCAL_CONF) ? LOCAL_CONF : undefined),
    flags.flatMap(([row, origin, value]) => (value === undefined ? [] : [{ row, origin, value }])),
  );
}
