import { limitReached } from "@postroom/shared/refusal";

/** The intent to erase a member, which is stored from before the first erasure until after the last. */
export interface MemberJob {
  readonly id: string;
  readonly member: string;
  /** The name and the prefixes of the token that asked. */
  readonly token: string;
  readonly prefixes: readonly string[];
  /** The rooms up to this name are done. */
  readonly afterRoom: string;
  /** Rises while a replica works on the job. */
  readonly beats: number;
}

export function withJob(jobs: readonly MemberJob[], job: MemberJob, jobsMax: number): MemberJob[] {
  if (jobs.length >= jobsMax)
    throw limitReached("erase_members_max", jobsMax, "too many members are being erased at once");
  return [...jobs, job];
}

/** Undefined if the job is finished. */
export function withBeat(jobs: readonly MemberJob[], id: string, afterRoom: string): MemberJob[] | undefined {
  if (!jobs.some((job) => job.id === id)) return undefined;
  return jobs.map((job) => (job.id === id ? { ...job, afterRoom, beats: job.beats + 1 } : job));
}

/**
 * Earlier jobs that it covers are finished with it. Left over from a failed call, they would later erase what
 * the name's next holder sends.
 */
export function withoutJob(jobs: readonly MemberJob[], id: string): MemberJob[] | undefined {
  const place = jobs.findIndex((job) => job.id === id);
  const done = jobs[place];
  if (!done) return undefined;
  return jobs.filter((job, at) => at > place || !covers(done, job));
}

/** The jobs that need working on. One that a later job covers, as after a retry of its call, ends with that one. */
export function leadingJobs(jobs: readonly MemberJob[]): MemberJob[] {
  return jobs.filter((job, at) => !jobs.slice(at + 1).some((later) => covers(later, job)));
}

function covers(wide: MemberJob, { member, prefixes }: MemberJob): boolean {
  return (
    member === wide.member && prefixes.every((prefix) => wide.prefixes.some((one) => prefix.startsWith(one)))
  );
}
