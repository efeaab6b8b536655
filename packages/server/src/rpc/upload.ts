import { invalidField } from "@postroom/shared/refusal";

/** A file that arrives in frames, and the name of what it is to become. */
export interface Upload<Frame> {
  readonly name: string;
  readonly first: Frame | undefined;
  readonly chunks: AsyncIterable<Uint8Array>;
}

/** Reads the first frame, whose `field` gives the name. Later frames repeat the name or leave it empty. */
export async function openUpload<
  Field extends string,
  Frame extends Record<Field, string> & { readonly chunk: Uint8Array },
>(frames: AsyncIterable<Frame>, field: Field): Promise<Upload<Frame>> {
  const rest = frames[Symbol.asyncIterator]();
  const first = await rest.next();
  const name: string = first.done ? "" : first.value[field];
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let frame = first; !frame.done; frame = await rest.next()) {
      if (![name, ""].includes(frame.value[field])) throw invalidField(field, "changes within the stream");
      yield frame.value.chunk;
    }
  }
  return { name, first: first.value, chunks: chunks() };
}
