import { compareText } from "@postroom/shared/text";

/** An exclusive lease on a name. */
export interface Claim {
  readonly name: string;
  readonly paneId: string;
  readonly persona: string;
  readonly claimedMs: number;
  readonly expiresMs: number;
}

/** The claims that have not been released, by name. An expired one stays until a later claim clears it away. */
export type Claims = Map<string, Claim>;

export function isLive(claim: Claim | undefined, nowMs: number): boolean {
  return claim !== undefined && nowMs < claim.expiresMs;
}

export function liveClaims(claims: Claims, nowMs: number): Claim[] {
  return [...claims.values()]
    .filter((claim) => isLive(claim, nowMs))
    .sort((a, b) => compareText(a.name, b.name));
}
