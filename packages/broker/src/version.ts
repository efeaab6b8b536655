/** Older brokers can let two writers win a compare-and-set, or acknowledge before their Raft log is flushed. */
const SAFE_VERSION = "2.10.23";

/** 2.12.0 has atomic batches too, but refuses those whose messages have ids. */
export const ATOMIC_VERSION = "2.12.1";

export function isAtLeast(version: string, minimum: string): boolean {
  return version.localeCompare(minimum, "en", { numeric: true }) >= 0;
}

/** Why a broker of this version cannot serve `purpose`, if so. */
export function unsafeVersion(version: string, purpose: string): string | undefined {
  if (isAtLeast(version, SAFE_VERSION)) return undefined;
  return `the broker is nats-server ${version}, and ${purpose} needs ${SAFE_VERSION} or later`;
}
