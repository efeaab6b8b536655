import { spanOf } from "@postroom/client/agent/times";
import type { Command } from "commander";
import { span } from "../parse.js";
import { moment } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { labelOf } from "./directory.js";
import { type PaneFlags, paneOption } from "./pane-flags.js";
import { inSession, readingSession } from "./session.js";

/** The largest ttl_ms that its field holds. A longer one is cut to this, for the board to refuse. */
const TTL_MS_MAX = 2 ** 32 - 1;

export function addClaimCommands(group: Command): void {
  group
    .command("claim <name>")
    .description("take or renew a lease on a task or a file; exits 1 if another pane holds it")
    .addOption(paneOption().makeOptionMandatory())
    .option("--ttl <time>", "how long to hold it, such as 10m (default: the board's claim_ttl_ms)", span)
    .action((name: string, { pane: paneId, ttl = 0 }: PaneFlags & { ttl?: number }) =>
      inSession(group, async ({ board, session, call }) => {
        const claim = await board.claim({ session, paneId, name, ttlMs: Math.min(ttl, TTL_MS_MAX) }, call);
        await show(group.opts(), claim, `claimed ${name} until ${moment(claim.expiresMs)}`);
      }),
    );

  group
    .command("release <name>")
    .description("end a claim of your own")
    .addOption(paneOption().makeOptionMandatory())
    .action((name: string, { pane: paneId }: PaneFlags) =>
      inSession(group, async ({ board, session, call }) => {
        const result = await board.release({ session, paneId, name }, call);
        await show(group.opts(), result, result.released ? `released ${name}` : `nobody holds ${name}`);
      }),
    );

  group
    .command("claims")
    .description("list the claims that are held")
    .action(() =>
      readingSession(group, ({ board, session, call }) =>
        showTable(group.opts(), board.listClaims({ session }, call), {
          CLAIM: (claim) => claim.name,
          HOLDER: labelOf,
          "HELD FOR": (claim) => spanOf(claim.nowMs - claim.claimedMs),
          "ENDS IN": (claim) => spanOf(claim.expiresMs - claim.nowMs),
        }),
      ),
    );
}
