import { expect } from "vitest";
import { noteNoBrokerYet } from "./broker-use.js";

noteNoBrokerYet(expect.getState().testPath);
