import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** In order of choice. The shell is the same engine with no windows around it, and opens a tab for far less. */
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

export async function launchBrowser(scope) {
  const onPath = NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)));
  const executablePath = process.env.CHROMIUM || onPath.find((file) => existsSync(file));
  if (!executablePath)
    throw new Error(
      "The page's tests need Chromium: apt-get install chromium-headless-shell, or set CHROMIUM.",
    );
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  scope.defer(() => browser.close());
  return browser;
}
