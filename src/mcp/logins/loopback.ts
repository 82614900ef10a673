// Where the browser comes back to when `ab` runs on the user's own machine.
import { within } from "../../system/waiting.ts";

export interface Loopback extends AsyncDisposable {
  url: string;
  /** The address that the browser came back to. */
  answer: Promise<string>;
}

export function listenOnLoopback(port: number, state: string): Loopback {
  const { promise: answer, resolve } = Promise.withResolvers<string>();
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port,
    fetch({ url }) {
      // Any page can send the browser here; only the real answer knows the state.
      if (new URL(url).searchParams.get("state") !== state) {
        return new Response("ab is not waiting for this.", { status: 400 });
      }
      resolve(url);
      return new Response("You can close this page and return to ab.", { headers: { connection: "close" } });
    },
  });
  return {
    url: `http://127.0.0.1:${server.port}/callback`,
    answer,
    [Symbol.asyncDispose]: () => within(1000, server.stop()),
  };
}
