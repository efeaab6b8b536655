import { STATES } from "@postroom/client/agent/standing";
import { oneOf, word } from "../arguments.js";
import { ToolError } from "../problems.js";
import { tool } from "../tool.js";

export const setStatus = tool({
  name: "set_status",
  description: "Set the state and one-line note that others see for you in who.",
  input: { state: oneOf(STATES), note: word.optional() },
  async run(pane, { state, note = "" }, call) {
    if (pane.isSubagent) throw new ToolError("A subagent has no state of its own. Tell your parent instead.");
    await pane.setStatus({ state, note }, call);
    return [`Your state is ${state}.`];
  },
});
