import type { Agent } from "../agent/agent.ts";
import type { Owner } from "../sandbox/types.ts";
import type { Store } from "../store/types.ts";
import { Failure, isFailure } from "../wire/failure.ts";
import { counted } from "../wire/text.ts";
import { isCrowd } from "../wire/users.ts";
import type { TurnRequest } from "./turn/setup.ts";
import type { Turn } from "./turn/turn.ts";

/** Starts a turn if its user has room for one more. */
export type Quota = (user: string, start: () => Promise<Turn>) => Promise<Turn>;

/** A client can walk away from a question, and that must not lock its user out. So such turns have a wider limit. */
const WAITING_FACTOR = 16;

/** A turn that is being started has no `Turn` yet. */
type Place = { turn?: Turn };

/** The operator has no limit, and nor has the name that all of a gateway's unnamed users share. */
export function turnQuota(limit?: number): Quota {
  const placesByUser = new Map<string, Set<Place>>();

  return async (user, start) => {
    if (!limit || isCrowd(user)) return start();
    const places = placesByUser.get(user) ?? new Set();
    const working = [...places].filter(({ turn }) => !turn?.setup.state.conversation.question);
    if (working.length >= limit || places.size >= limit * WAITING_FACTOR) {
      const message = `You already have ${counted(places.size, "turn")} under way. Let one end first.`;
      throw new Failure("TOO_MANY_TURNS", message);
    }
    const place: Place = {};
    const leave = (): void => {
      places.delete(place);
      if (places.size === 0) placesByUser.delete(user);
    };
    placesByUser.set(user, places.add(place));
    try {
      place.turn = await start();
    } catch (error) {
      leave();
      throw error;
    }
    void place.turn.ended.then(leave);
    return place.turn;
  };
}

/** Refuses a turn before it begins if its user has spent all that they may today. */
export async function checkSpending(
  store: Store,
  agent: Agent,
  owner: Owner,
  turn: TurnRequest,
): Promise<void> {
  try {
    await agent.dailyLimit?.check(owner.user);
  } catch (error) {
    if (!isFailure(error, "DAILY_LIMIT")) throw error;
    const subject = { user: owner.user, bundle: agent.bundle.key, session: owner.sessionId };
    const about = { protocol: turn.protocol, call: String(turn.requestId), name: error.code };
    await store.audit.record(subject, { kind: "turn", decision: "denied", decidedBy: "policy", ...about });
    throw error;
  }
}
