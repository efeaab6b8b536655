import type { DescMessage } from "@bufbuild/protobuf";
import { isRefusal, type Reason } from "@postroom/shared/refusal";
import { mayHaveLanded } from "../errors.js";
import type { CallOptions } from "../options.js";
import type { Connection, Method, Response } from "./connection.js";

/**
 * A unary call whose retry may be refused with `reason` because an earlier attempt has landed. It gives undefined for
 * that refusal if an answer was lost, and otherwise throws it.
 */
export async function unlessLanded<Out extends DescMessage>(
  connection: Connection,
  method: Method<Out>,
  request: unknown,
  options: CallOptions | undefined,
  reason: Reason,
): Promise<Response<Out> | undefined> {
  let unsure = false;
  try {
    return await connection.unary<Out>(method, request, options, (error) => {
      unsure ||= mayHaveLanded(error);
    });
  } catch (error) {
    if (unsure && isRefusal(error, reason)) return undefined;
    throw error;
  }
}
