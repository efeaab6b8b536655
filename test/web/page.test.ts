// The tests that drive the page in Chromium. They are one file to vitest, so that they share a browser and services.

import "./page/fleet.js";
import "./page/feed.js";
import "./page/text.js";
import "./page/rooms.js";
import "./page/outages.js";
import "./page/screens.js";
