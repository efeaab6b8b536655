import { type RowType, wordList } from "@postroom/shared/conf/values";

const VERBS = ["post", "register"];

/** The row intake_sessions. Its last word may be "*", as in a NATS subject, and stands for any one word. */
export const sessionPatterns: RowType<string[]> = wordList.refine(
  (patterns) => patterns.every((pattern) => /^([\w-]+\.)*([\w-]+|\*)$/.test(pattern)),
  "must be session names with commas between, such as default, team.alpha or team.*",
);

/** What agents publish to. A broker refuses subjects that overlap, so those that a "*" covers are left out. */
export function intakeSubjects(patterns: readonly string[]): string[] {
  return [...new Set(patterns)]
    .filter((pattern) => pattern.endsWith("*") || !patterns.includes(pattern.replace(/[^.]+$/, "*")))
    .sort()
    .flatMap((pattern) => VERBS.map((verb) => `${pattern}.board.${verb}`));
}

export function sessionOfSubject(subject: string): string {
  return subject.slice(0, subject.lastIndexOf(".board."));
}
