export type DigestCalls = Record<never, never>;
