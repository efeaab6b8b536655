// The server reads every task for each of these answers, so a large plan is asked for less often.

import type { TaskCalls } from "@postroom/web/protocol/tasks";
import { call } from "../state/api.js";
import { type Polled, usePolled } from "../state/use-polled.js";

const UNPACED_TASKS = 2000;
const MS_PER_TASK = 0.5;

/** By the signal of a round of polls. A refresh begins a new round, and so never waits. */
const pausesMs = new WeakMap<AbortSignal, number>();

export function usePolledTasks<Name extends "plan" | "task">(
  name: Name,
  request: Parameters<TaskCalls[Name]>[0],
): Polled<ReturnType<TaskCalls[Name]>> {
  return usePolled(JSON.stringify(request), async (signal) => {
    const pauseMs = pausesMs.get(signal) ?? 0;
    if (pauseMs > 0) await new Promise((resolve) => setTimeout(resolve, pauseMs));
    const answer = await call(name, request, signal);
    pausesMs.set(signal, (answer.total - UNPACED_TASKS) * MS_PER_TASK);
    return answer;
  });
}
