import { codex, codexAsShipped } from "./programs.js";
import { testScenarios } from "./scenarios.js";
import { testWork } from "./work-scenarios.js";

testScenarios(codex);
testWork(codexAsShipped);
