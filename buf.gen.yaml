version: v2
clean: true
inputs:
  - directory: proto
  - directory: node_modules/google-proto-files
    paths:
      - node_modules/google-proto-files/google/rpc/status.proto
      - node_modules/google-proto-files/google/rpc/error_details.proto
  - directory: node_modules/grpc-health-check/proto
plugins:
  - local: protoc-gen-es
    out: packages/contracts/src/gen
    opt:
      - target=ts
      - import_extension=js
  - local: [node, packages/contracts/protoc-gen-plain.js]
    out: packages/contracts/src/gen
    strategy: all
    opt:
      - target=ts
      - service=postroom.chat.v1.ChatStoreService
  - local: [node, packages/contracts/protoc-gen-plain.js]
    out: packages/contracts/src/gen
    strategy: all
    opt:
      - target=ts
      - service=postroom.board.v1.BoardService
      - methods=Report+MarkRead+AwaitWake+ListAgents
      - file=plain-board.ts
