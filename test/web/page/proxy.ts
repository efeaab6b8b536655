import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";

/** A reverse proxy in front of a page, which can be made to answer in its place. Files always pass. */
export async function startProxy(scope, pageUrl) {
  const { hostname: host, port } = new URL(pageUrl);
  const sockets = new Set();
  let [answer, passesSockets] = [undefined, true];
  const server = createServer((incoming, response) => {
    const { method, url: path, headers } = incoming;
    if (answer && path.startsWith("/api/"))
      return response.writeHead(answer.status, answer.headers).end(answer.body);
    const onward = request({ host, port, method, path, headers }, (back) =>
      back.pipe(response.writeHead(back.statusCode, back.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("upgrade", ({ url, headers }, socket) => {
    socket.on("error", () => socket.destroy());
    if (!passesSockets) return socket.end(`HTTP/1.1 ${answer?.status ?? 400} No\r\n\r\n`);
    const onward = connect(Number(port), host).on("error", () => socket.destroy());
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    onward.write(`GET ${url} HTTP/1.1\r\n${lines.join("")}\r\n`);
    socket.pipe(onward).pipe(socket);
    sockets.add(socket).add(onward);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const become = (nextAnswer, nextPassesSockets) => {
    [answer, passesSockets] = [nextAnswer, nextPassesSockets];
    for (const socket of sockets) socket.destroy();
  };
  const stop = () => {
    become(undefined, false);
    server.close().closeAllConnections();
  };
  scope.defer(stop);
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    answerCalls: (status, headers = { "content-type": "text/html" }, body = "<h1>Sorry</h1>") =>
      become({ status, headers, body }, false),
    refuseSockets: () => become(undefined, false),
    pass: () => become(undefined, true),
    stop,
  };
}
