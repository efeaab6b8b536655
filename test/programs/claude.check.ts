import { claude } from "./programs.js";
import { testScenarios } from "./scenarios.js";

testScenarios(claude);
