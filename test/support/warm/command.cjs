// As bin/postroom.js, but from the compiled script.

const { join } = require("node:path");

const [script, ...args] = process.argv.slice(2);
require("./load.cjs")(script)(join(__dirname, "../../.."), args).then(process.exit);
