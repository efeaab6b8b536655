import type { Broker } from "@postroom/broker/exchange";
import { storedSubjects } from "@postroom/broker/jetstream/reads";
import { compareText } from "@postroom/shared/text";
import type { Directory } from "./directory.js";
import { DIRECTORY, decodeName, type Subjects } from "./subjects.js";

const ROOMS_PER_STEP = 10_000;

/**
 * Enters the rooms that shard 0 held at the log's seq `seqMin`, as format 1 had no directory. Entries are
 * only ever added, so any number of replicas may run this, at once or again.
 */
export async function fillDirectory(
  broker: Broker,
  subjects: Subjects,
  seqMin: number,
  directory: Directory,
  report: (done: number, total: number) => void,
): Promise<void> {
  const pattern = subjects.room();
  const rooms = (await storedSubjects(broker, subjects.logStream, pattern, seqMin))
    .map((subject) => decodeName(subject.slice(pattern.length - 1)))
    .filter((room) => room !== DIRECTORY)
    .sort(compareText);
  for (let done = 0; done < rooms.length; ) {
    const step = rooms.slice(done, done + ROOMS_PER_STEP);
    await Promise.all(step.map((room) => directory.enter(room, 0)));
    done += step.length;
    report(done, rooms.length);
  }
}
