import { StartupError } from "@postroom/shared/startup-error";
import { printable, quote } from "@postroom/shared/text";

/** A stored format. Data carries it as the stamp "name/version". */
export interface Format {
  readonly name: string;
  readonly version: number;
}

export function stampOf({ name, version }: Format): string {
  return `${name}/${version}`;
}

/** Refuses data of another kind, or from a newer release. `place` says where the stamp was found. */
export function checkFormat(format: Format, stamp: string, place: string): void {
  const [, name, version] = /^(.+)\/(\d+)$/.exec(stamp) ?? [];
  if (name !== format.name) {
    throw new StartupError(printable(`${place} holds ${quote(stamp)}, which is not ${format.name} data`));
  }
  if (Number(version) > format.version) {
    throw new StartupError(
      printable(
        `${place} has format version ${version} of ${name}, but this release reads up to ${format.version}; upgrade postroom`,
      ),
    );
  }
}
