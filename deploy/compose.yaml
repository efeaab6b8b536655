# chat-store on PostgreSQL and the board on NATS, on one machine. docs/deploy.md has the first run.
# Only the two gRPC ports are published, on loopback, and both ask for tokens.

name: postroom

x-postroom: &postroom
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  # Longer than shutdown_grace_ms.
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # It holds conf/tokens, which the two services share.
  volumes: ["postroom:/var/lib/postroom"]

services:
  chat-store:
    <<: *postroom
    command: [serve, chat-store]
    environment:
      POSTROOM_CHAT_STORE_STORE: postgres
      # TLS is off because the connection stays on this file's own network.
      POSTROOM_CHAT_STORE_POSTGRES_URL: postgres://postroom:${POSTGRES_PASSWORD:?see docs/deploy.md}@postgres:5432/postroom?sslmode=disable
    ports: ["127.0.0.1:50051:50051"]
    depends_on: [postgres]
    healthcheck:
      test: [CMD, curl, -fs, --noproxy, "*", "http://127.0.0.1:9051/readyz"]
      interval: 5s

  board:
    <<: *postroom
    command: [serve, board]
    environment:
      POSTROOM_BOARD_STORE: jetstream
      POSTROOM_BOARD_NATS_URL: nats://nats:4222
      POSTROOM_BOARD_NATS_TOKEN: ${NATS_TOKEN:?see docs/deploy.md}
    ports: ["127.0.0.1:50052:50052"]
    depends_on: [nats]
    healthcheck:
      test: [CMD, curl, -fs, --noproxy, "*", "http://127.0.0.1:9052/readyz"]
      interval: 5s

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: postroom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploy.md}
    volumes: ["postgres:/var/lib/postgresql"]

  nats:
    image: nats:2.15
    restart: unless-stopped
    command: [--config, /etc/nats/postroom.conf]
    working_dir: /data
    environment:
      # Without the inner quotes, nats-server would read a token that starts with a digit as a number.
      NATS_TOKEN: '"${NATS_TOKEN:?see docs/deploy.md}"'
    volumes: ["./nats.conf:/etc/nats/postroom.conf:ro", "nats:/data"]

volumes:
  postroom:
  postgres:
  nats:
