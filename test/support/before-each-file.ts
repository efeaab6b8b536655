import { expect } from "vitest";
import { noteNoBrokerYet } from "./broker-use.js";

noteNoBrokerYet(expect.getState().testPath);

// Tests stay on loopback, and Node reads this file at every start, which can take longer than the start itself.
delete process.env.NODE_EXTRA_CA_CERTS;
