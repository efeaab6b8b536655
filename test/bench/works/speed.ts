import { boardWorks } from "./board.js";
import { chatWorks } from "./chat.js";
import { feedWorks } from "./feed.js";
import { hookWorks } from "./hook.js";
import { smallCallWorks } from "./small-calls.js";

/** The rows of the speed table. */
export const speedWorks = [...chatWorks, ...smallCallWorks, ...feedWorks, ...boardWorks, ...hookWorks];
