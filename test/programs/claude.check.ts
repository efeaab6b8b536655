import { claude } from "./programs.js";
import { testScenarios } from "./scenarios.js";
import { testWork } from "./work-scenarios.js";

testScenarios(claude);
testWork(claude);
