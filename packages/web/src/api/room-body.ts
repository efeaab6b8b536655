import { isUtf8 } from "node:buffer";
import type { Body } from "../protocol/rooms.js";

const HEX_BYTES = 32;
const SAMPLE_BYTES = 4096;
/** The control characters other than white space and the escape that starts a colour code. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it counts.
const CONTROLS = /[^\P{Cc}\s\x1b]/gu;
/** In bytes read as Latin-1: what has the shape of a UTF-8 character beyond ASCII, or else one stray byte. */
const BEYOND_ASCII =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Without `bytesMax` it is whole. */
export function bodyOf(bytes: Buffer, bytesMax?: number): Body {
  const size = bytes.length;
  if (isBinary(bytes)) {
    const end = bytesMax === undefined ? size : HEX_BYTES;
    const text = bytes.toString("hex", 0, end).replace(/..(?!$)/g, "$& ");
    return { text, form: "binary", cut: end < size, size };
  }
  let end = bytesMax ?? size;
  // A character that the limit cuts in two is left out.
  for (let back = 0; back < 3 && end > 0 && ((bytes[end] ?? 0) & 0xc0) === 0x80; back++) end--;
  return {
    text: textOf(bytes.subarray(0, end)),
    form: isJson(bytes) ? "json" : "text",
    cut: end < size,
    size,
  };
}

/** Text may have some control characters, or some bytes that are not UTF-8, but not both. */
function isBinary(bytes: Buffer): boolean {
  const sample = bytes.toString("utf8", 0, SAMPLE_BYTES);
  const controls = sample.match(CONTROLS)?.length ?? 0;
  if (isUtf8(bytes)) return controls > sample.length / 2;
  return controls > 0 || (sample.match(/\ufffd/g)?.length ?? 0) > sample.length / 4;
}

/** A byte that is not UTF-8 is written as its number. */
function textOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(BEYOND_ASCII, (run) => {
    const char = Buffer.from(run, "latin1");
    return isUtf8(char) ? char.toString() : char.toString("hex").replace(/../g, "\\x$&");
  });
}

function isJson(bytes: Buffer): boolean {
  if (!/^\s*[[{]/.test(bytes.toString("latin1", 0, SAMPLE_BYTES))) return false;
  try {
    JSON.parse(bytes.toString());
    return true;
  } catch {
    return false;
  }
}
