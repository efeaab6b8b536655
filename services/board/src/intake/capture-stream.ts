import { API_CODE, failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { nanos } from "@postroom/broker/jetstream/api";
import { alignStream, createStream, findStream, type StreamInfo } from "@postroom/broker/jetstream/streams";
import type { BoardConf } from "../conf.js";
import { retention } from "../record/jetstream/layout.js";
import { intakeSubjects, WRITE_VERBS } from "./subjects.js";

export const CAPTURE_STREAM = "postroom-board-intake";
/** For this long the stream knows a repeated Nats-Msg-Id. It is the default that NATS publishers count on. */
const PUBLISHER_RETRY_MS = 120_000;

/** The broker will not capture what the conf asks for, and only an operator can change that. */
export class CannotCapture extends Error {}

/** Makes the stream that holds NATS posts until the board has them, or brings it in line with the conf. */
export async function prepareCaptureStream(broker: Broker, conf: BoardConf): Promise<StreamInfo> {
  const subjects = intakeSubjects(conf.intake_sessions, WRITE_VERBS);
  const settings = {
    ...retention(conf),
    duplicate_window: nanos(Math.min(PUBLISHER_RETRY_MS, conf.retention_seconds * 1000)),
    max_bytes: conf.intake_bytes_max,
    subjects,
  };
  try {
    const info = await findStream(broker, CAPTURE_STREAM);
    if (info) return await alignStream(broker, info, settings).then(() => info);
    return await createStream(broker, {
      name: CAPTURE_STREAM,
      description: `NATS posts that wait for the board, since ${Date.now()}`,
      storage: "file",
      // With acks, a publisher that sends a request would get the stream's reply and take it for the board's.
      no_ack: true,
      ...settings,
    });
  } catch (error) {
    if (failedWith(error, API_CODE.subjectsOverlap)) {
      throw new CannotCapture(
        `the subjects ${subjects.join(", ")} overlap those of another stream; list the board's sessions in intake_sessions`,
      );
    }
    if (failedWith(error, "storageFull", API_CODE.maxBytesTooHigh)) {
      throw new CannotCapture(`${error.detail}; lower intake_bytes_max, which is ${conf.intake_bytes_max}`);
    }
    throw error;
  }
}

/** A stream made anew counts from 1 again. Its own time of creation differs between a cluster's nodes. */
export function epochOf({ config }: StreamInfo): number {
  return Number(/\d{1,15}$/.exec(config.description ?? "")?.[0] ?? 0);
}
