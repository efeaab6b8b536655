const WAIT_MS_MAX = 90_000;

/** Waits until a replica sends the database a chunk of at least `bytesMin`, through any of these proxies. */
export function chunkSent(proxies, bytesMin = 1) {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(new Error(`gave up waiting until a replica sends ${bytesMin} bytes`));
    const timer = setTimeout(giveUp, WAIT_MS_MAX);
    const notice = ({ length }) => {
      if (length < bytesMin) return;
      clearTimeout(timer);
      for (const proxy of proxies) proxy.beforeRequest = undefined;
      resolve();
    };
    for (const proxy of proxies) proxy.beforeRequest = notice;
  });
}
