import { codex } from "./programs.js";
import { testScenarios } from "./scenarios.js";

testScenarios(codex);
