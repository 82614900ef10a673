// A load balancer on loopback, whose address is known before its servers start.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** `use(server)` sends all connections to that server from then on. */
export async function startBalancer() {
  const open = new Set();
  let port = 0;
  const dropAll = () => {
    for (const socket of open) socket.destroy();
  };
  const listener = createServer((client) => {
    const upstream = connect(port, "127.0.0.1");
    open.add(client);
    upstream.on("error", () => client.destroy());
    client.on("error", () => upstream.destroy());
    client.on("close", () => open.delete(client) && upstream.destroy());
    client.pipe(upstream).pipe(client);
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  return {
    url: `http://127.0.0.1:${listener.address().port}`,
    use(server) {
      port = Number(new URL(server.url).port);
      dropAll();
    },
    [Symbol.dispose]() {
      listener.close();
      dropAll();
    },
  };
}
