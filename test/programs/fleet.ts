import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFailed } from "vitest";
import { startBoard } from "../board/support.js";
import { postroomBin } from "../support/service.js";
import { makeHome } from "./home.js";

const TERMINALS_MAX = 10;

/** A board, and a home whose agent program is connected to it by `board setup --write` and nothing else. */
export async function startFleet(scope, program) {
  const { service, client } = await startBoard(scope);
  const home = await makeHome(program);
  scope.defer(home.close);
  const { model } = home;

  /** Runs `postroom board`, as the home's user. */
  async function run(...words) {
    const args = [postroomBin, "board", ...words, "--address", service.address];
    return (await promisify(execFile)(process.execPath, args, { cwd: home.project, env: home.env })).stdout;
  }
  await run("setup", program.name, "--write");

  const terminals = [];
  let screens = [];
  scope.defer(() => {
    screens = terminals.map((terminal) => terminal.screen());
  });
  onTestFailed(() => console.error(screens.join("\n").replace(/\n\s*\n/g, "\n")));

  /** The panes of the agent program, and not those that the test posts as. */
  const agents = async () => (await client.listAgents()).agents.filter((agent) => agent.program !== "");

  /** All that the board holds of a pane. */
  async function standing(paneId) {
    const [all, { claims }, { questions }] = await Promise.all([
      agents(),
      client.listClaims(),
      client.listQuestions(),
    ]);
    const { state, note, died, unread } = all.find((agent) => agent.paneId === paneId);
    const own = (list) => list.filter((one) => one.paneId === paneId);
    return {
      panes: all.length,
      state,
      note,
      died,
      unread: Number(unread),
      claims: own(claims).map(({ name }) => name),
      questions: own(questions).map(({ text }) => text),
    };
  }

  /** Does `act`, and gives the text of the model's last request once it has played `steps` and ended its turn. */
  async function turn(act, ...steps) {
    model.script(...steps, { text: "Done." });
    await act();
    await expect
      .poll(model.stepsLeft, { message: "the steps that the model has not been asked for" })
      .toBe(0);
    return JSON.stringify(model.requests.at(-1));
  }

  async function open(args) {
    const terminal = home.open(args);
    terminals.push(terminal);
    // Codex refuses to resume a conversation while it is still unloading it, and says to try again.
    await terminal.shows(new RegExp(`${program.ready.source}|is closing; retry`));
    return program.ready.test(terminal.screen()) || terminals.length > TERMINALS_MAX ? terminal : open(args);
  }

  return {
    home,
    model,
    client,
    run,
    agents,
    turn,
    open,
    /** Runs `board post` or `board reply` as a person. */
    asPerson: (...words) => run(...words, "--pane", "person:lead"),
    /** Waits until these facts of a pane are so. `panes` is how many the program has in all. */
    shows: (paneId, facts) => expect.poll(() => standing(paneId)).toMatchObject(facts),
    /** Starts an agent, and gives it a first turn in which it claims `name`. */
    async startAgent(name, args) {
      const terminal = await open(args);
      const heard = await turn(() => terminal.enter("Start work."), program.boardCall("claim", { name }));
      const { paneId } = (await client.listClaims()).claims.find((claim) => claim.name === name) ?? {};
      expect(paneId, `the holder of ${name}`).toMatch(/^shop-/);
      await this.shows(paneId, { state: "idle" });
      return { terminal, paneId, heard };
    },
  };
}
