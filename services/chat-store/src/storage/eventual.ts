/**
 * A value that is at hand, or else a promise of it. The calls that run for every message use it, since a promise costs
 * more than most of their steps. A failure is always a rejected promise, and is never thrown.
 */
export type Eventual<Value> = Value | Promise<Value>;

/** As `then`, but at once if the value is at hand. */
export function andThen<Value, Result>(
  value: Eventual<Value>,
  next: (value: Value) => Eventual<Result>,
): Eventual<Result> {
  if (value instanceof Promise) return value.then(next);
  try {
    return next(value);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** As `catch`. */
export function orElse<Value, Other>(
  value: Eventual<Value>,
  recover: ((error: unknown) => Other) | undefined,
): Eventual<Value | Other> {
  return value instanceof Promise ? value.catch(recover) : value;
}
