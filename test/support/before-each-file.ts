import { afterAll, expect, vi } from "vitest";
import { noteNoBrokerYet } from "./broker-use.js";
import { reuseProcesses } from "./postroom.js";

const { testPath } = expect.getState();

noteNoBrokerYet(testPath);
reuseProcesses(!/\/test\/(cluster|package)\//.test(testPath));

// Tests stay on loopback, and Node reads this file at every start, which can take longer than the start itself.
delete process.env.NODE_EXTRA_CA_CERTS;

// The worker's next file has the same modules and globals.
afterAll(() => {
  vi.restoreAllMocks().unstubAllEnvs().unstubAllGlobals().useRealTimers();
});
