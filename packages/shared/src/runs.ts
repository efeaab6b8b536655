/** Cuts a list into runs of at most `bytesMax`; a larger item is a run by itself. */
export function runsOf<T>(items: readonly T[], bytesMax: number, bytesOf: (item: T) => number): T[][] {
  const runs: T[][] = [];
  let run: T[] = [];
  let bytes = 0;
  for (const item of items) {
    const itemBytes = bytesOf(item);
    if (run.length > 0 && bytes + itemBytes > bytesMax) {
      runs.push(run);
      run = [];
      bytes = 0;
    }
    run.push(item);
    bytes += itemBytes;
  }
  return run.length > 0 ? [...runs, run] : runs;
}
