import { Subjects } from "@postroom/chat-store/storage/jetstream/subjects";

/** The names in each of the shards that the fault test spreads its rooms over. */
export const SHARDS = [0, 1, 2].map((index) => new Subjects(index));
