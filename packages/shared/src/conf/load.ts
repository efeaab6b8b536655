import { closest, distance } from "fastest-levenshtein";
import { StartupError } from "../startup-error.js";
import { printable, quote } from "../text.js";
import { readLines } from "./lines.js";
import type { ConfOf, Rows } from "./values.js";

export interface ConfSchema<R extends Rows> {
  readonly rows: R;
  /** Finds rows that are each valid but do not fit together. */
  conflicts(conf: ConfOf<R>): Conflict[];
}

export interface Conflict {
  readonly row: string;
  /** Finishes a sentence that starts with the row's name. */
  readonly problem: string;
}

/** Later sources override earlier ones. A row that no defaults file has is required. */
export interface ConfSources {
  readonly defaults: readonly string[];
  /** "-" is standard input. */
  readonly file: string;
  readonly envPrefix: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Rows that were given on the command line. */
  readonly flags?: readonly Setting[];
}

export interface Setting {
  readonly row: string;
  readonly value: string;
  /** "file:line", or the name of an environment variable. */
  readonly origin: string;
}

export interface LoadedConf<R extends Rows> {
  readonly conf: ConfOf<R>;
  /** Every row as it was written, with secrets masked. */
  readonly settings: readonly Setting[];
}

const SECRET_ROW = /_(password|token)$/;
const URL_CREDENTIALS = /(^|,\s*|\/\/)(?!\w+:\/\/)[^,]*@/g;
/** How close to a row's name an unknown variable must be to count as a slip of the keys. */
const TYPO_DISTANCE_MAX = 2;
/**
 * The `NAME=value` pairs that Kubernetes sets for every Service, and Docker for every link. They start with
 * the Service's name, so one called postroom-board-tls sets POSTROOM_BOARD_TLS_PORT.
 */
const SERVICE_LINKS = [
  /^\w+_PORT=(tcp|udp|sctp):\/\//i,
  /^\w+_PORT_\d+_(TCP|UDP|SCTP)(_[A-Z_]+)?=/,
  /^\w+_SERVICE_(HOST|PORT(_\w+)?)=/,
  /^\w+_NAME=\//,
  /^\w+_ENV_\w+=/,
];

/** Reads a service's conf, or throws one StartupError with a line for every bad row. */
export function loadConf<R extends Rows>(schema: ConfSchema<R>, sources: ConfSources): LoadedConf<R> {
  const names = Object.keys(schema.rows);
  const problems: string[] = [];
  const invalid = (origin: string, problem: string): void => {
    problems.push(`CONF_ROW_INVALID: ${origin}: ${problem}`);
  };

  const written = [...sources.defaults, sources.file].flatMap((file) => fileSettings(file, invalid));
  const settings = new Map<string, Setting>();
  const values: Record<string, unknown> = {};
  for (const setting of [...written, ...envSettings(sources, names), ...(sources.flags ?? [])]) {
    const { row, value, origin } = setting;
    const parsed = Object.hasOwn(schema.rows, row) ? schema.rows[row]?.safeParse(value) : undefined;
    if (!parsed) {
      invalid(origin, `there is no row ${quote(row)}; did you mean ${closest(row, names)}?`);
      continue;
    }
    const shown = masked(setting);
    settings.set(row, shown);
    if (parsed.success) values[row] = parsed.data;
    else invalid(origin, `${row} is ${quote(shown.value)} but ${parsed.error.issues[0]?.message}`);
  }
  for (const row of names.filter((name) => !settings.has(name))) {
    problems.push(`CONF_ROW_MISSING: ${sources.file}: the required row ${row} is missing`);
  }

  const conf = values as ConfOf<R>;
  if (problems.length === 0) {
    for (const { row, problem } of schema.conflicts(conf)) {
      invalid(settings.get(row)?.origin ?? sources.file, `${row} ${problem}`);
    }
  }
  if (problems.length > 0) throw new StartupError(problems.map(printable).join("\n"));
  return { conf, settings: [...settings.values()] };
}

function fileSettings(file: string, invalid: (origin: string, problem: string) => void): Setting[] {
  const settings = new Map<string, Setting>();
  for (const { origin, text } of file === "-" ? readLines("standard input", 0) : readLines(file)) {
    const bar = text.indexOf("|");
    if (bar < 0) {
      // Only the first word is shown, since the rest may be a secret.
      invalid(origin, `the row ${quote(text.split(/[\s=:]/)[0] ?? "")} has no bar; write name|value`);
      continue;
    }
    const row = text.slice(0, bar).trim().toLowerCase();
    const first = settings.get(row);
    if (first) invalid(origin, `${quote(row)} is repeated; it is already set at ${first.origin}`);
    else settings.set(row, { row, value: text.slice(bar + 1).trim(), origin });
  }
  return [...settings.values()];
}

/** The variables that name a row, or nearly do. Others are left alone, since platforms set their own. */
function envSettings({ env, envPrefix }: ConfSources, names: string[]): Setting[] {
  return Object.entries(env)
    .filter(([variable]) => variable.startsWith(envPrefix))
    .map(([origin, value = ""]) => ({
      row: origin.slice(envPrefix.length).toLowerCase(),
      value: value.trim(),
      origin,
    }))
    .filter(({ row, value, origin }) => {
      const slips = distance(row, closest(row, names));
      if (slips === 0) return true;
      return slips <= TYPO_DISTANCE_MAX && !SERVICE_LINKS.some((link) => link.test(`${origin}=${value}`));
    });
}

function masked(setting: Setting): Setting {
  const { row, value } = setting;
  if (SECRET_ROW.test(row) && value !== "") return { ...setting, value: "***" };
  if (/^postgres_.*url$/.test(row))
    return {
      ...setting,
      value: value.replace(/(password\s*=).*/i, "$1***").replace(/^(\W*\w+:\/\/)?.*@/, "$1***@"),
    };
  return row.endsWith("_url") ? { ...setting, value: value.replace(URL_CREDENTIALS, "$1***@") } : setting;
}
