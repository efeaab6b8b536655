import { isRefusal, type Refusal } from "@postroom/shared/refusal";

/**
 * Reads a page that starts at `fromSeq`. If it holds a damaged message, gives those before it and the
 * damage.
 */
export async function intactMessages<Item>(
  read: (lastSeq: number) => Promise<Item[]>,
  fromSeq: number,
  lastSeq: number,
): Promise<{ messages: Item[]; damage?: Refusal }> {
  try {
    return { messages: await read(lastSeq) };
  } catch (damage) {
    if (!isRefusal(damage, "STORE_CORRUPT") || !damage.metadata.seq) throw damage;
    const damagedSeq = Number(damage.metadata.seq);
    return { messages: damagedSeq > fromSeq ? await read(damagedSeq - 1) : [], damage };
  }
}
