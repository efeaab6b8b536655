// One round of one contender of the speed table. run.ts forks it, and is sent the figures.

import { closeScopes, inScope } from "./measure.js";
import { speedWorks } from "./works/speed.js";

for (const signal of ["SIGINT", "SIGTERM"])
  process.on(signal, () => closeScopes().then(() => process.exit(1)));

const { title, index, plan } = JSON.parse(process.argv[2]);
const [, run] = speedWorks.find((work) => work.title === title).contenders[index];
process.send(await inScope((scope) => run(scope, plan)), () => process.exit(0));
