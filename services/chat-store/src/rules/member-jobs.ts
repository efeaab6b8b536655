import { limitReached } from "@postroom/shared/refusal";
import { emptyRoom, type RoomChange, type RoomState } from "./room.js";

/**
 * The room whose metadata lists the unfinished jobs. As a room it is durable, shared by replicas and scrubbed
 * like any other. No caller can name it, since names hold no control characters.
 */
export const JOBS_ROOM = "\u0001member erasures";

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

export function parseJobs(metadata: Uint8Array): MemberJob[] {
  return metadata.length > 0 ? JSON.parse(Buffer.from(metadata).toString()) : [];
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
  const isCovered = ({ member, prefixes }: MemberJob): boolean =>
    member === done.member &&
    prefixes.every((prefix) => done.prefixes.some((wide) => prefix.startsWith(wide)));
  return jobs.filter((job, at) => at > place || !isCovered(job));
}

/** Each change counts as an erasure, since the list that it replaces may name a member. */
export function storeJobs(before: RoomState | undefined, jobs: readonly MemberJob[]): RoomChange {
  const state = before ?? emptyRoom(0);
  const metadata = Buffer.from(JSON.stringify(jobs));
  return {
    room: JOBS_ROOM,
    state: {
      ...state,
      version: state.version + 1,
      erasures: state.erasures + 1,
      metadataBytes: metadata.length,
      metadataChanges: state.metadataChanges + 1,
    },
    messages: [],
    cursors: [],
    tombstones: [],
    joinedOrLeft: [],
    details: { metadata: metadata.toString("base64") },
  };
}
