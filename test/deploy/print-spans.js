// Given to `node --import`, it prints each span to standard error as a line of JSON.

import { writeSync } from "node:fs";
import { recordSpans } from "./record-spans.js";

recordSpans((span) => writeSync(2, `${JSON.stringify(span)}\n`));
