// The tests that drive the page in Chromium. They are one file to vitest, so that they share a browser and services.

import { beforeAll } from "vitest";
import { shareServices } from "./page/browser.js";
import "./page/fleet.js";
import "./page/feed.js";
import "./page/text.js";
import "./page/rooms.js";
import "./page/outages.js";
import "./page/screens.js";

beforeAll(shareServices);
