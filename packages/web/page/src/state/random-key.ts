/** `crypto.randomUUID` is missing from a page that is served over plain HTTP beyond loopback. */
export function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join("");
}
