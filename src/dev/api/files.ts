// The chat's files, at the addresses and with the errors that `ab serve` has for them.
import type { Incoming, RouteGroup } from "../../http/router.ts";
import type { Caller } from "../../serve/auth/callers.ts";
import { filesFrontEnd } from "../../serve/files/front-end.ts";
import type { Admitted, FrontEndServices } from "../../serve/front-ends.ts";
import { OPERATOR } from "../../store/types.ts";
import { hostGuard, type WorkbenchGuard } from "./guard.ts";

export function filesGroup(services: FrontEndServices, guard: WorkbenchGuard): RouteGroup<Caller> {
  const files = filesFrontEnd(services);
  const admit = (incoming: Incoming<Caller>): Admitted => ({
    ...incoming,
    sessions: services.sessions,
    base: new URL("/", incoming.request.url),
  });
  return {
    guard: hostGuard,
    authenticate(request) {
      guard.check(request);
      return { user: OPERATOR };
    },
    errorBody: ({ code, message }) => ({ error: { code, message } }),
    routes: {
      "/sessions/:id/files/:path{[^]+}": {
        GET: (incoming) => files.get(admit(incoming)),
        PUT: (incoming) => files.put(admit(incoming)),
      },
    },
  };
}
