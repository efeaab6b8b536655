export const format = (version) => ({ name: "made-up", version });

export const NOTES = ["a", "b"];

/**
 * Version 2 puts each note in upper case, and version 3 puts it in brackets, one flushed write at a time.
 * `reached` is told of every point between those writes.
 */
export function steps(reached = () => {}) {
  const step =
    (version, rewrite) =>
    async ({ db }, report) => {
      reached(`${version}: start`);
      for (const [index, name] of NOTES.entries()) {
        const key = Buffer.from(name);
        await db.put(key, Buffer.from(rewrite(`${db.get(key)}`)));
        report(index + 1, NOTES.length);
        reached(`${version}: after ${name}`);
      }
    };
  return {
    2: step(2, (note) => note.toUpperCase()),
    3: step(3, (note) => (note.startsWith("[") ? note : `[${note}]`)),
  };
}
