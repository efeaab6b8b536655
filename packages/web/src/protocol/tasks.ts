export type TaskCalls = Record<never, never>;
