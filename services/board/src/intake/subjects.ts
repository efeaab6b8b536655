import { type RowType, wordList } from "@postroom/shared/conf/values";

export const WRITE_VERBS = ["post", "register"];
export const REQUEST_VERBS = ["alive", "query"];

/** A subject without its verb, word by word. */
type Stem = readonly string[];

const NAMED_BOARDS_OF_ALL = "*.board.*";

/** The row intake_sessions. Its last word may be "*", as in a NATS subject, and stands for any one word. */
export const sessionPatterns: RowType<string[]> = wordList.refine(
  (patterns) => patterns.every((pattern) => /^([\w-]+\.)*([\w-]+|\*)$/.test(pattern)),
  "must be session names with commas between, such as default, team.alpha or team.*",
);

/**
 * What agents publish to, for the listed sessions and their named boards. A stream refuses subjects that
 * overlap, as `team.board.*` and `team.*.board` do, so two such are joined into one that covers both.
 */
export function intakeSubjects(patterns: readonly string[], verbs: readonly string[]): string[] {
  const wanted = patterns
    .flatMap((pattern) => [`${pattern}.board`, `${pattern}.board.*`])
    .filter((stem) => stem !== NAMED_BOARDS_OF_ALL || !missesNamedBoards(patterns));
  const stems: Stem[] = [];
  for (let stem of wanted.map((text): Stem => text.split("."))) {
    for (let at = stems.length - 1; at >= 0; at--) {
      const other = stems[at] as Stem;
      if (!overlap(stem, other)) continue;
      stem = stem.map((word, index) => (word === other[index] ? word : "*"));
      stems.splice(at, 1);
      at = stems.length;
    }
    stems.push(stem);
  }
  return stems.flatMap((stem) => verbs.map((verb) => `${stem.join(".")}.${verb}`)).sort();
}

/**
 * Whether the named boards of "*" must be left out. Beside a pattern such as "ci.*" they would be joined into
 * `*.*.*`, which overlaps the subjects of every bucket.
 */
function missesNamedBoards(patterns: readonly string[]): boolean {
  return patterns.includes("*") && patterns.some((pattern) => /^[\w-]+\.\*$/.test(pattern));
}

/**
 * The name of the session that a subject is for, which may not be a valid one. Undefined for a subject that is
 * no board's. `a.board.board.post` is for the named board `a:board`, unless only `a.board` is listed.
 */
export function sessionOfSubject(patterns: readonly string[], subject: string): string | undefined {
  const words = subject.split(".").slice(0, -1);
  const isListed = (session: Stem): boolean =>
    patterns.some((pattern) => overlap(pattern.split("."), session));
  const plain = words.at(-1) === "board" ? words.slice(0, -1) : undefined;
  const parent = words.length > 2 && words.at(-2) === "board" ? words.slice(0, -2) : undefined;
  if (parent && (!plain || isListed(parent))) return `${parent.join(".")}:${words.at(-1)}`;
  return plain?.join(".");
}

export function matchesAny(wildcards: readonly string[], subject: string): boolean {
  const words = subject.split(".");
  return wildcards.some((wildcard) => overlap(wildcard.split("."), words));
}

function overlap(a: Stem, b: Stem): boolean {
  return (
    a.length === b.length && a.every((word, index) => word === "*" || [word, "*"].includes(b[index] ?? ""))
  );
}
