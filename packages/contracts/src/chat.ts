export * from "./gen/postroom/chat/v1/chat_store_pb.js";
