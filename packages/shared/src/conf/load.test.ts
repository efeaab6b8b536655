import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect } from "vitest";
import { test } from "../../../../test/support/test.js";
import { StartupError } from "../startup-error.js";
import { loadConf } from "./load.js";
import { address, flag, natsUrls, optionalText, path, whole } from "./values.js";

const rows = {
  store_root: path,
  cliff: whole(),
  listen: address,
  open: flag,
  nats_url: natsUrls,
  nats_token: optionalText,
};
const CLEAN = "# a comment\nstore_root|data/Chat\ncliff|100\n";

function loader(scope) {
  const [defaults, file] = ["defaults.conf", "own.conf"].map((name) => join(scope.tempDir(), name));
  writeFileSync(defaults, "listen|127.0.0.1:1\nopen|false\nnats_url|\nnats_token|\n");
  return (text, env = {}) => {
    writeFileSync(file, text);
    const conflicts = (conf) =>
      conf.open && conf.cliff === 1 ? [{ row: "open", problem: "needs a higher cliff" }] : [];
    return loadConf({ rows, conflicts }, { defaults: [defaults], file, env, envPrefix: "APP_" });
  };
}

test.for([
  ["Windows line ends and a BOM", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["carriage returns alone", CLEAN.replaceAll("\n", "\r")],
  ["spaces and tabs", CLEAN.replaceAll("|", " \t| ").replaceAll("\n", "\u00a0\n  ")],
  ["other letter case", CLEAN.replace("store_root", "Store_ROOT")],
  ["blank lines and no last line end", `\n\n${CLEAN.replaceAll("\n", "\n\n").trimEnd()}`],
])("a file with %s reads as a clean one", ([, text], { scope }) => {
  expect(loader(scope)(text).conf).toMatchObject({ store_root: "data/Chat", cliff: 100, open: false });
});

test.for(["10MB", "1,5", "1.5", "-1", "", "0", "1e3", "1 000", "9007199254740993", "5 # five"])(
  "the number %j is refused with file, line and row",
  (value, { scope }) => {
    expect(() => loader(scope)(CLEAN.replace("100", value))).toThrow(
      /^CONF_ROW_INVALID: .*own\.conf:3: cliff is ".*" but must be/,
    );
  },
);

test("every bad row is reported at once", ({ scope }) => {
  const text = 'clif|1\nopen|true\nOPEN|true\nnats_token = secret\nlisten|50051\nstore_root|"data"';
  expect(() => loader(scope)(text)).toThrow(
    new RegExp(
      [
        ':3: "open" is repeated; it is already set at .*:2',
        ':4: the row "nats_token" has no bar; write name\\|value',
        ':1: there is no row "clif"; did you mean cliff\\?',
        ":5: listen .* must be host:port.*",
        ":6: store_root .* without quotes",
        "CONF_ROW_MISSING: .*own.conf: the required row cliff is missing$",
      ].join("\n.*"),
    ),
  );
  expect(() => loader(scope)("store_root|x\ncliff|1\nopen|TRUE")).toThrow(/:3: open needs a higher cliff/);
  expect(() => loader(scope)(Buffer.from(`\ufeff${CLEAN}`, "utf16le"))).toThrow(/as UTF-8 text/);
});

test("the environment overrides the file, a slip in a name is caught, and secrets are masked", ({
  scope,
}) => {
  const load = loader(scope);
  const env = {
    APP_CLIFF: "7",
    APP_SERVICE_HOST: "x",
    APP_NATS_TOKEN: "secret",
    APP_NATS_URL: "nats://u:secret@a:1, secret@b:2",
  };
  const { conf, settings } = load(CLEAN, env);
  expect(conf).toMatchObject({
    cliff: 7,
    nats_token: "secret",
    nats_url: [{ host: "a:1" }, { host: "b:2" }],
  });
  expect(settings).toContainEqual({ row: "cliff", value: "7", origin: "APP_CLIFF" });
  expect(JSON.stringify(settings)).not.toContain("secret");
  expect(() => load(CLEAN, { APP_CLIF: "7" })).toThrow(/APP_CLIF: .*did you mean cliff/);
});

test("arbitrary bytes give a conf or a printable StartupError", ({ scope }) => {
  const load = loader(scope);
  const row = fc.tuple(fc.constantFrom(...Object.keys(rows), "__proto__"), fc.string({ unit: "binary" }));
  const nearlyValid = fc.array(row).map((lines) => lines.map((line) => line.join("|")).join("\n"));
  const property = fc.property(fc.oneof(fc.uint8Array(), nearlyValid), (text) => {
    try {
      expect(load(text).conf.cliff).toBeGreaterThan(0);
    } catch (error) {
      expect(error).toBeInstanceOf(StartupError);
      expect(error.message.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
