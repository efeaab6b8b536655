// Gives `main` of the `postroom` command, from the script that `bundle.ts` has compiled.

const { readFileSync } = require("node:fs");
const { Script } = require("node:vm");

module.exports = function load(filename) {
  const cachedData = readFileSync(`${filename}.compiled`);
  const loaded = { exports: {} };
  new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(loaded, require);
  return loaded.exports.main;
};
