// Stands in for a company's proxy where commands share the machine's network, so that its password stays in `ab`.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { newId } from "../../system/ids.ts";
import { createProxy } from "./proxy.ts";
import { upstreamAt } from "./upstream.ts";

/** By the proxy's address. Each lasts as long as the process. */
const relays = new Map<string, Promise<string>>();

/** Every user of the machine can connect to it, so it has a password of its own. */
async function openRelay(address: string): Promise<string> {
  const upstream = upstreamAt(address);
  const login = `ab:${newId("relay")}`;
  const proxy = createProxy({ admit: async () => [], upstreamFor: () => upstream, report() {}, login });
  const server = createServer({ allowHalfOpen: true }, (client) => proxy.serve(client.unref())).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://${login}@127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** An address to use in place of one with a password. A proxy that does not speak HTTP goes without its password. */
export async function relayFor(written: string): Promise<string> {
  const address = written.includes("://") ? written : `http://${written}`;
  if (!/^https?:$/.test(URL.parse(address)?.protocol ?? "")) return address.replace(/(?<=:\/\/).*@/s, "");
  const relay = relays.get(address) ?? openRelay(address);
  relays.set(address, relay);
  return relay;
}
