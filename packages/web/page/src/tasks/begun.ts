// What a person has begun in a dialog. It lasts through a reload, until it is done or discarded.

import type { Problem } from "@postroom/web/protocol/common";
import type { Signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { problemOf } from "../state/api.js";
import { storedSignal } from "../state/stored.js";

export interface Begun {
  /** The same for every attempt. */
  readonly key: string;
  readonly session: string;
  readonly open: boolean;
  /** It was sent, and no answer has come. */
  readonly inDoubt: boolean;
}

/** One that is closed is kept only if it is in doubt or has something typed in it. */
export class BegunList<Item extends Begun> {
  readonly all: Signal<readonly Item[]>;
  readonly #typedIn: (item: Item) => string;

  constructor(name: string, typedIn: (item: Item) => string) {
    this.all = storedSignal<readonly Item[]>("sessionStorage", name, []);
    this.#typedIn = typedIn;
  }

  openIn(session: string): Item | undefined {
    return this.all.value.find((item) => item.open && item.session === session);
  }

  put(item: Item, replaced?: Item): void {
    this.all.value = [...this.all.value.filter((other) => other !== replaced), item];
  }

  amend(key: string, parts: Partial<Item> | Partial<Begun>): void {
    this.all.value = this.all.value
      .map((item) => (item.key === key ? { ...item, ...parts } : item))
      .filter((item) => item.open || item.inDoubt || this.#typedIn(item) !== "");
  }

  forget(key: string): void {
    this.all.value = this.all.value.filter((item) => item.key !== key);
  }
}

interface Sending {
  readonly sending?: boolean;
  readonly problem?: Problem;
  /** If `write` fails, the dialog is open again. */
  attempt(write: () => Promise<unknown>): Promise<Problem | undefined>;
}

export function useSending<Item extends Begun>(list: BegunList<Item>, { key, inDoubt }: Item): Sending {
  const [last, setLast] = useState<Omit<Sending, "attempt">>({});
  const attempt: Sending["attempt"] = async (write) => {
    setLast({ sending: true });
    list.amend(key, { inDoubt: true });
    const problem = await write().then(() => undefined, problemOf);
    if (problem) list.amend(key, { open: true, inDoubt: inDoubt || problem.kind === "away" });
    else list.forget(key);
    setLast({ problem });
    return problem;
  };
  return { ...last, attempt };
}
