#!/usr/bin/env node
import { fileURLToPath } from "node:url";
import { run } from "@postroom/cli/entry";

await run(fileURLToPath(new URL("..", import.meta.url)));
