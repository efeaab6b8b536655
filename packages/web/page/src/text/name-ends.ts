// Where a name is cut when it does not fit. Its head gives way first, and its tail stays.

const [HEAD_MIN, TAIL_MAX] = [5, 8];
const LETTERS = new Intl.Segmenter();
const ASCII = /^\p{ASCII}*$/u;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const LAST_NUMBER = /(?<=[ _-])\d{1,8}$|\([!-'*-~]{1,24}\)$/;
const WORD_END = /[\p{L}\p{N}]{0,3}$/u;

/** Empty for a short name. A cut within right-to-left text would change its order, so only a number or an id is taken. */
export function tailOf(name: string, parting?: number): string {
  if (name.length <= TAIL_MAX) return "";
  if (RIGHT_TO_LEFT.test(name)) return LAST_NUMBER.exec(name)?.[0] ?? "";
  if (parting) return name.slice(parting);
  const letters = ASCII.test(name) ? [...name] : Array.from(LETTERS.segment(name), ({ segment }) => segment);
  return letters.slice(Math.max(HEAD_MIN, letters.length - TAIL_MAX)).join("");
}

/** For the names that the usual cut would make alike: where each parts from the one most like it. */
export function partingsOf(names: readonly string[]): ReadonlyMap<string, number> {
  const partings = new Map<string, number>();
  for (const alike of Map.groupBy(new Set(names), (name) => name.slice(-TAIL_MAX)).values()) {
    for (const [index, name] of alike.sort().entries()) {
      const shared = Math.max(sharedStart(name, alike[index - 1]), sharedStart(name, alike[index + 1]));
      if (shared < HEAD_MIN) continue;
      const start = Math.max(name.slice(0, shared).search(WORD_END), HEAD_MIN);
      partings.set(name, LETTERS.segment(name).containing(start)?.index ?? start);
    }
  }
  return partings;
}

function sharedStart(name: string, other = ""): number {
  let length = 0;
  while (length < name.length && name[length] === other[length]) length++;
  return length;
}
