// Turns traces on, when it is given to `node --import`. The OTEL_ variables say where they go.
// It needs @opentelemetry/sdk-node, installed beside Postroom. See docs/deploy.md.

import { NodeSDK } from "@opentelemetry/sdk-node";

const sdk = new NodeSDK();
sdk.start();
// Spans go out in batches, so a program that ends by itself would otherwise lose its last ones.
process.once("beforeExit", () => sdk.shutdown().catch(() => {}));
