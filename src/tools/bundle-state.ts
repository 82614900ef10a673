// Keeps what a bundle's tools put in `ctx.state` and `ctx.sharedState`.
import type { StateRequest } from "../code/messages.ts";
import { ABSENT, type Tenant, type ValueStore } from "../store/types.ts";
import { sessionKind } from "../store/values.ts";
import { ANONYMOUS, isPublic } from "../wire/users.ts";

const MAX_KEY_LENGTH = 256;
const MAX_VALUE_KIB = 256;
const MAX_KEYS = 1000;

/** What is shared belongs to no user, so it stays when one is deleted. */
const SHARED = { user: "", kind: "shared-state" };

export async function answerState(
  values: ValueStore,
  { sessionId, ...tenant }: Tenant & { sessionId: string },
  request: StateRequest,
): Promise<unknown> {
  const { key: name, isShared } = request;
  if (typeof name !== "string" || !/^[^\p{Cc}\p{Cs}]+$/u.test(name) || name.length > MAX_KEY_LENGTH) {
    throw new Error(
      `a key of state is a text of 1 to ${MAX_KEY_LENGTH} characters, with no control character`,
    );
  }
  // Where others read the answers, a tool sees nothing that the user has kept elsewhere.
  const kind = isPublic(sessionId) ? sessionKind(sessionId) : "state";
  const scope = { ...tenant, kind, ...(isShared && SHARED) };
  const key = { ...scope, name };
  if (request.action === "get") return (await values.get(key)) ?? { revision: ABSENT };
  if (request.action === "delete") return values.delete(key, request.revision);

  if (scope.user === ANONYMOUS) throw new Error("ctx.state keeps nothing for a caller who names no user");
  if (Buffer.byteLength(request.json) > MAX_VALUE_KIB * 1024) {
    throw new Error(`the value for "${name}" is over the limit of ${MAX_VALUE_KIB} KiB`);
  }
  const value = JSON.parse(request.json);
  const write = async (): Promise<boolean> =>
    (await values.set(key, value, { revision: request.revision })) !== undefined;
  if ((await values.list(key)).length > 0) return write();
  return oneAtATime(JSON.stringify(scope), async () => {
    const keys = await values.list(scope);
    if (keys.length < MAX_KEYS || keys.some((held) => held.name === name)) return write();
    throw new Error(`the state already has ${MAX_KEYS} keys, which is the limit, so "${name}" is not added`);
  });
}

const additions = new Map<string, Promise<unknown>>();

/** Keys that are added at once must not all see the same count. */
function oneAtATime<T>(scope: string, work: () => Promise<T>): Promise<T> {
  const done = (additions.get(scope) ?? Promise.resolve()).then(work, work);
  additions.set(scope, done);
  return done.finally(() => additions.get(scope) === done && additions.delete(scope));
}
