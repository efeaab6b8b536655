export const STATES = ["working", "blocked", "idle", "done", "left"] as const;
export type State = (typeof STATES)[number];
