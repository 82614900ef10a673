import { hostSessionHref } from "../../wire/dev/addresses.ts";
import type { HostSession } from "../../wire/dev/sessions.ts";
import { post } from "../client/api.ts";
import { navigate } from "../ui/address.tsx";
import type { Tone } from "../ui/status.tsx";

export function statusOf({ state, exitCode, signal }: HostSession): [Tone, string] {
  if (state === "running") return ["ok", state];
  if (state === "terminated" || exitCode === 0) return ["neutral", state];
  return ["bad", `exited with ${signal ?? exitCode}`];
}

/** Launches or restarts a session, and shows it. */
export async function startSession(path: string, request: object): Promise<void> {
  const { session } = await post<{ session: HostSession }>(path, request);
  navigate(hostSessionHref(session.id));
}
