import { shortName } from "../cut.js";
import { Groups } from "../groups.js";
import type { Lease } from "./lease.js";
import { keysAbove, normalPath, pathKey } from "./paths.js";

/** What a claim is on. */
export interface Subject {
  readonly project: string;
  /** As it was given, or empty. */
  readonly name: string;
  /** Normal paths. */
  readonly files: readonly string[];
}

/** An exclusive lease on a name, on files, or on both. It is one entry, so it is had whole or not at all. */
export interface Claim extends Subject, Lease {
  /** What it is stored under. */
  readonly key: string;
  readonly persona: string;
  readonly claimedMs: number;
  /** Set if it stands for a task that is held. It then has the task's key, and no entry or lease of its own. */
  readonly taskId?: string;
}

/** A claim that is on some of a subject. `file` is the subject's, or empty if they meet at the subject's name. */
export interface Overlap {
  readonly claim: Claim;
  readonly file: string;
}

const LISTED_NAME_BYTES = 512;

export function nameOf({ name, files }: Subject): string {
  return name || shortName(files.join(", "), LISTED_NAME_BYTES);
}

/** Whether both have a name, and it is the same. */
export function sameName(a: Subject, b: Subject): boolean {
  if (a.name === "" || b.name === "") return false;
  return normalPath(a.project, a.name) === normalPath(b.project, b.name);
}

/**
 * The claims that have not been released. One that has run out, or whose holder was lost, stays until another takes
 * its place or it is cleared away. So a holder that comes back has those that nobody took.
 */
export class Claims {
  readonly #byKey = new Map<string, Claim>();
  readonly #byPane = new Groups<Claim>();
  /** These three are by path key. A name counts as a path that covers nothing. */
  readonly #byFile = new Groups<Claim>();
  readonly #byName = new Groups<Claim>();
  readonly #byFolderAbove = new Groups<Claim>();
  /** When the holders were last seen, since a holder need not be an agent. */
  readonly #seenMs = new Map<string, number>();

  get size(): number {
    return this.#byKey.size;
  }

  get(key: string): Claim | undefined {
    return this.#byKey.get(key);
  }

  values(): Iterable<Claim> {
    return this.#byKey.values();
  }

  of(paneId: string): ReadonlySet<Claim> {
    return this.#byPane.get(paneId);
  }

  set(claim: Claim): void {
    const seenMs = this.seenMs(claim.paneId);
    this.delete(claim.key);
    this.#byKey.set(claim.key, claim);
    this.#file(claim, "add");
    this.see(claim.paneId, seenMs);
  }

  delete(key: string): void {
    const claim = this.#byKey.get(key);
    if (!claim) return;
    this.#byKey.delete(key);
    this.#file(claim, "delete");
    if (this.of(claim.paneId).size === 0) this.#seenMs.delete(claim.paneId);
  }

  see(paneId: string, atMs: number): void {
    if (this.of(paneId).size > 0) this.#seenMs.set(paneId, Math.max(atMs, this.seenMs(paneId)));
  }

  seenMs(paneId: string): number {
    return this.#seenMs.get(paneId) ?? 0;
  }

  /** A claim may come more than once. */
  *overlaps(subject: Subject): Generator<Overlap> {
    if (this.size === 0) return;
    const { project, name, files } = subject;
    if (name !== "") {
      const path = normalPath(project, name);
      for (const claim of this.#byName.get(pathKey(project, path)))
        if (sameName(claim, subject)) yield { claim, file: "" };
      for (const claim of this.#covering(pathKey(project, path), keysAboveName(project, path)))
        yield { claim, file: "" };
    }
    for (const file of files) {
      const key = pathKey(project, file);
      for (const claims of [
        this.#covering(key, keysAbove(project, file)),
        this.#byName.get(key),
        this.#byFolderAbove.get(key),
      ])
        for (const claim of claims) yield { claim, file };
    }
  }

  *#covering(key: string, above: readonly string[]): Generator<Claim> {
    for (const folder of [key, ...above]) yield* this.#byFile.get(folder);
  }

  #file(claim: Claim, change: "add" | "delete"): void {
    const { project, name, files } = claim;
    const names = name === "" ? [] : [normalPath(project, name)];
    this.#byPane[change](claim.paneId, claim);
    for (const path of names) this.#byName[change](pathKey(project, path), claim);
    for (const path of files) this.#byFile[change](pathKey(project, path), claim);
    const above = [
      ...names.flatMap((path) => keysAboveName(project, path)),
      ...files.flatMap((path) => keysAbove(project, path)),
    ];
    for (const key of above) this.#byFolderAbove[change](key, claim);
  }
}

/** A plain word such as "staging-db" is not taken for a file in the project's root. */
function keysAboveName(project: string, path: string): string[] {
  return /[./]/.test(path) ? keysAbove(project, path) : [];
}
