import { spawn } from "node:child_process";
import { once } from "node:events";
import { postroomBin } from "../../support/service.js";
import { drive } from "../measure.js";
import { startBoard } from "./board.js";

const AGENTS = 30;
const EVENT = JSON.stringify({ hook_event_name: "PostToolUse", tool_name: "Bash" });
/** Extra certificates slow every start of Node, which would flatter the hook. */
const ENV = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

/** Runs Node again and again, one process at a time. */
function starts(args, seconds) {
  return drive({ inFlight: 1, seconds }, async () => {
    const child = spawn(process.execPath, args, { env: ENV, stdio: ["pipe", "ignore", "pipe"] });
    let problem = "";
    child.stderr.on("data", (text) => {
      problem += text;
    });
    child.stdin.on("error", () => {}).end(EVENT);
    const [code] = await once(child, "close");
    if (code !== 0 || problem) throw new Error(`exit ${code}: ${problem}`);
  });
}

async function hook(scope, { seconds }) {
  const { service, board } = await startBoard(scope);
  for (let n = 0; n < AGENTS; n++) await board.setStatus({ paneId: `pane-${n}`, state: "working" });
  // The hook makes up its pane, which is more work than being given one.
  return starts([postroomBin, "board", "hook", "--address", service.address, "--timeout", "30"], seconds);
}

export const hookWorks = [
  {
    title: "board: an agent's hook, start to exit",
    contenders: [
      ["Postroom", hook],
      ["bare node", (_scope, { seconds }) => starts(["-e", ""], seconds)],
    ],
    targets: { "bare node": 0.25 },
  },
];
