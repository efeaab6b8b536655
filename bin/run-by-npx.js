// In a checkout, npx runs the `prepare` script before every command. A build at that point would take
// seconds and rewrite files under other running commands, so `prepare` skips it when this exits 0.
process.exit(process.env.npm_command === "exec" ? 0 : 1);
