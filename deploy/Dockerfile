# Build it from the folder above this one, which may be a checkout or the installed package:
#   docker build -t postroom -f deploy/Dockerfile .

FROM node:24-slim AS build
WORKDIR /source
COPY . .
# Only a checkout has a lock, and only a checkout needs building. Either way, the packed package is what is installed.
RUN if [ -f package-lock.json ]; then npm ci --ignore-scripts && npm run build; fi \
  && npm pkg delete scripts.prepare \
  && npm install --ignore-scripts --prefix /opt/postroom "./$(npm pack --silent)"

FROM node:24-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends curl tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /var/lib/postroom
COPY --from=build /opt/postroom /opt/postroom

# The services listen beyond the container's loopback, so they do not start until `token new` has made conf/tokens.
ENV PATH=/opt/postroom/node_modules/.bin:$PATH \
  POSTROOM_CHAT_STORE_LISTEN=0.0.0.0:50051 \
  POSTROOM_CHAT_STORE_METRICS_LISTEN=0.0.0.0:9051 \
  POSTROOM_CHAT_STORE_AUTH_TOKENS_FILE=conf/tokens \
  POSTROOM_BOARD_LISTEN=0.0.0.0:50052 \
  POSTROOM_BOARD_METRICS_LISTEN=0.0.0.0:9052 \
  POSTROOM_BOARD_AUTH_TOKENS_FILE=conf/tokens

# The user `node`, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /var/lib/postroom
VOLUME /var/lib/postroom
EXPOSE 50051 50052 9051 9052

# Either service may run alone. This asks for liveness, since Swarm ends a container that fails its check.
HEALTHCHECK --timeout=10s --start-period=60s \
  CMD curl -fs --noproxy '*' http://127.0.0.1:9051/healthz || curl -fs --noproxy '*' http://127.0.0.1:9052/healthz

# A container's first process cannot end itself by SIGKILL, as a service must when its memory may be wrong.
ENTRYPOINT ["tini", "--", "postroom"]
CMD ["serve"]
