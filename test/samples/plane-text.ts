/** The lines that came with version 3 of plane text. */
const SINCE_3 =
  /^(left:|hidden:|trimmed_key:|meta:(members_only|opened|open_key|key_salt|key_digests)\t).*\n/gm;

/** An export as the release that wrote `earlier` would have given it: with that version, and only its lines. */
export function asVersionOf(earlier, exported) {
  const [version] = /^meta:format\t[12]\n/.exec(earlier) ?? [];
  return version ? exported.replace(/^meta:format\t3\n/, version).replace(SINCE_3, "") : exported;
}
