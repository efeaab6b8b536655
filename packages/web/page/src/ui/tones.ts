const WORDS = {
  bad: ["died", "silent", "failed", "error", "task-failed"],
  warm: [
    "question",
    "blocked",
    "still blocked",
    "at a prompt",
    "unread",
    "review",
    "task-review",
    "claim-lost",
  ],
  good: ["done", "task-done", "answered", "is back"],
  cool: ["active", "milestone"],
};

/** The classes of the tag for a state, or for a post's kind. A word has one colour wherever it stands. */
export function tagClass(word: string, otherwise = ""): string {
  const [tone = otherwise] =
    Object.entries(WORDS).find(([, words]) => words.includes(word.toLowerCase())) ?? [];
  return `tag ${tone}`;
}
