/**
 * Runs a few steps at a time. After a failure it starts no more, and throws once the rest have ended, so that the caller
 * may close what they use. p-map throws while they still run, and p-limit cannot take a list that comes in pages.
 */
export async function inParallel<Item>(
  items: readonly Item[] | AsyncGenerator<Item>,
  atOnce: number,
  step: (item: Item) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  const waiting = "next" in items ? items : items.values();
  const work = async (): Promise<void> => {
    try {
      for await (const item of waiting) {
        if (failures.length > 0) return;
        await step(item);
      }
    } catch (error) {
      failures.push(error);
    }
  };
  await Promise.all(Array.from({ length: "next" in items ? atOnce : Math.min(atOnce, items.length) }, work));
  if (failures.length > 0) throw failures[0];
}
