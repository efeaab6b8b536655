import { Subjects } from "@postroom/chat-store/storage/jetstream/subjects";

/** The names in shard 0, which is the only one unless a test asks for more. */
export const FIRST_SHARD = new Subjects(0);
export const { logStream: LOG_STREAM, pageStream: PAGE_STREAM } = FIRST_SHARD;
