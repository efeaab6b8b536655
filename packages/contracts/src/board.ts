export * from "./gen/postroom/board/v1/board_pb.js";
