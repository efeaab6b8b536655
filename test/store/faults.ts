/** The options that start a process with one of the modules in `faults/` loaded first. */
export function withFault(name, env = {}) {
  return { env: { ...env, NODE_OPTIONS: `--import ${new URL(`faults/${name}.js`, import.meta.url)}` } };
}
