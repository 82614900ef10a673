import { HttpError } from "../../http/error.ts";
import type { Incoming } from "../../http/router.ts";
import { ANONYMOUS } from "../../store/types.ts";
import type { Browsers } from "../auth/browsers.ts";
import type { Callers } from "../auth/callers.ts";
import type { SocketData } from "./websocket.ts";

export const isUpgrade = ({ headers }: Request): boolean =>
  headers.get("upgrade")?.toLowerCase() === "websocket";

/** A browser cannot give an upgrade a header, so it has signed in, or its token comes in the first message. */
export async function upgrade(
  { request, server }: Incoming,
  callers: Callers,
  browsers: Browsers,
): Promise<undefined> {
  const { headers } = request;
  const isKnown = headers.has("authorization") || callers.isOpen;
  const bringsToken = new URL(request.url).searchParams.get("auth") === "token";
  const signedIn = isKnown || bringsToken ? undefined : await browsers.signedIn(request);
  const data: SocketData = {
    caller: isKnown ? await callers.requireUser(request) : signedIn,
    async authenticate(token) {
      const caller = await callers.identify(token, headers);
      return caller?.user === ANONYMOUS ? undefined : caller;
    },
  };
  if (server.upgrade(request, { data })) return;
  throw new HttpError(400, "BAD_UPGRADE", "The WebSocket handshake is malformed.");
}
