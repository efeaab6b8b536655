#!/usr/bin/env node
import { fileURLToPath } from "node:url";
import { main } from "@postroom/cli/main";

await main(fileURLToPath(new URL("..", import.meta.url)));
