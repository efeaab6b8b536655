import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const ESTABLISHED = "01";

/** The connections that a service's process holds to any of `doors`, as Linux lists them: {port, inode}. */
export function connectionsOf({ child }, doors) {
  const proc = `/proc/${child.pid}`;
  // The table is read first, so that all that are also still held were open at the same moment.
  const table = readFileSync(`${proc}/net/tcp`, "utf8").trim().split("\n").slice(1);
  const held = readdirSync(`${proc}/fd`).map((fd) => targetOf(`${proc}/fd/${fd}`));
  const portsByInode = new Map(
    table
      .map((line) => line.trim().split(/\s+/))
      .filter((fields) => fields[3] === ESTABLISHED && held.includes(`socket:[${fields[9]}]`))
      .map((fields) => [fields[9], Number.parseInt(fields[2].split(":")[1], 16)]),
  );
  return [...portsByInode]
    .map(([inode, port]) => ({ inode, port }))
    .filter(({ port }) => doors.some((door) => door.port === port));
}

function targetOf(link) {
  try {
    return readlinkSync(link);
  } catch {
    // The file was closed after its folder was listed.
    return undefined;
  }
}
