import { isRefusal, type Refusal } from "@postroom/shared/refusal";

/** Reads a page that starts at `fromSeq`. If it holds a damaged row, gives what comes before that. */
export async function intactRows<Item>(
  read: (lastSeq: number) => Promise<Item[]>,
  fromSeq: number,
  lastSeq: number,
): Promise<{ rows: Item[]; damage?: Refusal }> {
  try {
    return { rows: await read(lastSeq) };
  } catch (damage) {
    if (!isRefusal(damage, "STORE_CORRUPT") || !damage.metadata.seq) throw damage;
    const damagedSeq = Number(damage.metadata.seq);
    return { rows: damagedSeq > fromSeq ? await read(damagedSeq - 1) : [], damage };
  }
}
