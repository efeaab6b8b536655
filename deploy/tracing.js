// Turns traces on, when it is given to `node --import`. The OTEL_ variables say where they go.
// It needs @opentelemetry/sdk-node, installed beside Postroom. See docs/deploy.md.

import { NodeSDK } from "@opentelemetry/sdk-node";

// By default the SDK also sends the command line, which may hold a token or a name.
process.env.OTEL_NODE_RESOURCE_DETECTORS ||= "env,host";
const sdk = new NodeSDK();
sdk.start();
// Spans go out in batches, so a program that ends by itself would otherwise lose its last ones.
process.once("beforeExit", () => sdk.shutdown().catch(() => {}));
