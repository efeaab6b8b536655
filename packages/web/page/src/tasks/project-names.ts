const NO_PROJECT = "No project";

/** Calls each project by the fewest last folders of its path that none of the others ends in. */
export function projectNamer(projects: Iterable<string>): (project: string) => string {
  const bearers = Map.groupBy([...new Set(projects)].flatMap(endsOf), (end) => end);
  return (project) => {
    if (project === "") return NO_PROJECT;
    const name = endsOf(project).findLast((end) => bearers.get(end)?.length === 1) ?? project;
    return name === NO_PROJECT ? `“${name}”` : name;
  };
}

/** The whole path first. */
function endsOf(path: string): string[] {
  return [path, ...Array.from(path.matchAll(/[\\/](?=[^\\/])/g), ({ index }) => path.slice(index + 1))];
}
