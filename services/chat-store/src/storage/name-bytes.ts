/** The most that a name takes in memory. One letter past Latin-1 makes every letter take two bytes. */
export function nameBytes({ length }: string): number {
  return 24 + 2 * length;
}
