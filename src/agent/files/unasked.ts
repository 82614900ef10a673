import type { Layout } from "../../sandbox/types.ts";
import { assessPlace, mayHoldSecrets, type Place } from "../../tools/builtin/files/place.ts";
import type { Policy } from "../pipeline/policy.ts";

/** Why a file cannot be read where nobody approves it, if it cannot. */
export function whyUnreadable(place: Place, layout: Layout, policy: Policy): string | undefined {
  if (place.zone !== "workspace") return "it is not part of the workspace";
  if (mayHoldSecrets(place)) return "it may hold secrets";
  return policy.stops("read", assessPlace(layout, place, "read"));
}
