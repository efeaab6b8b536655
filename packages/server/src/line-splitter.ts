const NEWLINE = 0x0a;
const decoder = new TextDecoder("utf-8", { fatal: true });

/** Cuts chunks into lines of text, and holds no more than one unfinished line. */
export class LineSplitter {
  readonly #bytesMax: number;
  #parts: Uint8Array[] = [];
  #bytes = 0;
  #number = 0;
  #atLineStart = true;

  constructor(bytesMax: number) {
    this.#bytesMax = bytesMax;
  }

  /** The number of the line last begun. */
  get number(): number {
    return Math.max(this.#number, 1);
  }

  /** The lines that this chunk finishes, trimmed, without the blank ones. */
  *push(chunk: Uint8Array): Generator<string> {
    for (let start = 0; start < chunk.length; ) {
      if (this.#atLineStart) this.#number++;
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      this.#bytes += end - start;
      if (this.#bytes > this.#bytesMax) throw new LineTooLong();
      this.#parts.push(chunk.subarray(start, end));
      this.#atLineStart = newline >= 0;
      if (this.#atLineStart) yield* this.finish();
      start = end + 1;
    }
  }

  /** Ends the current line. Call it at the end of a file, whose last line may have no line end. */
  *finish(): Generator<string> {
    const bytes = Buffer.concat(this.#parts);
    this.#parts = [];
    this.#bytes = 0;
    let line: string;
    try {
      line = decoder.decode(bytes).trim();
    } catch {
      throw new BadLine("the file is not UTF-8 text");
    }
    if (line.includes("\r")) throw new BadLine("lines must end in LF or CRLF, not in CR alone");
    if (line !== "") yield line;
  }
}

/** What is wrong with a line. The importer adds the line's number. */
export class BadLine extends Error {}

export class LineTooLong extends Error {}
