const NEWLINE = 0x0a;
/** A file may have this many blank bytes, and a few more for each byte of its text. */
const BLANK_BYTES_MAX = 1024 * 1024;
const BLANK_BYTES_PER_BYTE = 4;
const decoder = new TextDecoder("utf-8", { fatal: true });

/** Cuts chunks into lines of text, and holds no more than one unfinished line. It refuses a file that is mostly blank. */
export class LineSplitter {
  readonly #bytesMax: number;
  #parts: Uint8Array[] = [];
  #bytes = 0;
  #blankBytesLeft = BLANK_BYTES_MAX;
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
      if (this.#bytes === 0) start = this.#passBlanks(chunk, start);
      if (start === chunk.length) return;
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
    const textBytes = Buffer.byteLength(line);
    this.#blankBytesLeft += BLANK_BYTES_PER_BYTE * textBytes;
    this.#countBlank(bytes.length - textBytes);
    if (line !== "") yield line;
  }

  /** Gives the place of the next byte that is not ASCII white space. */
  #passBlanks(chunk: Uint8Array, start: number): number {
    let at = start;
    for (
      let byte = chunk[at];
      byte === 0x20 || (byte !== undefined && byte >= 0x09 && byte <= 0x0d);
      byte = chunk[++at]
    ) {
      if (this.#atLineStart) this.#number++;
      this.#atLineStart = byte === NEWLINE;
    }
    this.#countBlank(at - start);
    return at;
  }

  #countBlank(bytes: number): void {
    this.#blankBytesLeft -= bytes;
    if (this.#blankBytesLeft < 0) throw new BadLine("the file has too much blank space for what it holds");
  }
}

/** What is wrong with a line. The importer adds the line's number. */
export class BadLine extends Error {}

export class LineTooLong extends Error {}
