/** The least that grpc-js can do for fan-out: no store, and one encoded frame written to every stream. */
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { ChatStoreService } from "@postroom/contracts/chat";
import { methodDefinition } from "@postroom/contracts/method";

const { subscribe, appendStream } = ChatStoreService.method;
const encode = (method, fields) => Buffer.from(toBinary(method.output, create(method.output, fields)));
const subscribers = new Set();
let seq = 0;

const server = new Server({ "grpc.enable_channelz": 0 });
server.addService(
  { subscribe: methodDefinition(subscribe), appendStream: methodDefinition(appendStream) },
  {
    subscribe(call) {
      subscribers.add(call);
      call.write(encode(subscribe, { caughtUp: true }));
    },
    appendStream(call) {
      call.on("end", () => call.end());
      call.on("data", (bytes) => {
        const results = fromBinary(appendStream.input, bytes).appends.map(({ room, kind, sender, body }) => {
          const place = { seq: ++seq, epochMs: Date.now() };
          const frame = encode(subscribe, { room, messages: [{ ...place, kind, sender, body }] });
          for (const subscriber of subscribers) subscriber.write(frame);
          return place;
        });
        call.write(encode(appendStream, { results }));
      });
    },
  },
);
server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, port) =>
  console.log(`listening on ${port}.`),
);
