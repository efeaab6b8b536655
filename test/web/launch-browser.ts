import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

export async function launchBrowser(scope) {
  const onPath = process.env.PATH.split(delimiter).flatMap((dir) => NAMES.map((name) => join(dir, name)));
  const executablePath = process.env.CHROMIUM || onPath.find((file) => existsSync(file));
  if (!executablePath)
    throw new Error("The page's tests need Chromium: apt-get install chromium, or set CHROMIUM.");
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  scope.defer(() => browser.close());
  return browser;
}
