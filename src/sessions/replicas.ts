// Lets a replica reach a turn that another replica runs. Messages can be lost, so every reader falls back on the store.
import type { Bus } from "../store/types.ts";
import { newId } from "../system/ids.ts";
import { within } from "../system/waiting.ts";
import { isTurnEnd, type SessionEvent } from "../wire/events.ts";
import type { Snapshot } from "./subscription.ts";
import type { Reply } from "./turn/questions.ts";
import type { SteerOutcome, SteerRequest } from "./turn/steering.ts";
import type { Turn } from "./turn/turn.ts";

const REPLY_TIMEOUT_MS = 3000;
const CHECK_MS = 100;

/** What can be asked of a running turn, here or there. */
const COMMANDS = {
  snapshot: async (turn: Turn, _: null): Promise<Snapshot> => turn.snapshot(),
  answer: (turn: Turn, reply: Reply): Promise<boolean> => turn.questions.answer(reply),
  async steer(turn: Turn, steer: SteerRequest): Promise<SteerOutcome> {
    const outcome = await turn.steering.add(steer);
    // So that the session is free for the message to start a turn of its own.
    if (outcome === "late") await turn.ended;
    return outcome;
  },
  skip: async (turn: Turn, sequence: number): Promise<boolean> => turn.skip(sequence),
  async interrupt(turn: Turn, _: null): Promise<boolean> {
    turn.interrupt();
    return (await turn.ended).type === "session.interrupted";
  },
};

export type CommandName = keyof typeof COMMANDS;
export type CommandInput<Name extends CommandName> = Parameters<(typeof COMMANDS)[Name]>[1];
export type CommandResult<Name extends CommandName> = Awaited<ReturnType<(typeof COMMANDS)[Name]>>;

export function perform<Name extends CommandName>(
  turn: Turn,
  name: Name,
  input: CommandInput<Name>,
): Promise<CommandResult<Name>> {
  return COMMANDS[name](turn, input as never) as Promise<CommandResult<Name>>;
}

interface Request {
  name: CommandName;
  input: CommandInput<CommandName>;
  replyTo: string;
}

/** Gives undefined if no reply comes, or if none can because the turn has stopped running. */
export async function request<Name extends CommandName>(
  bus: Bus,
  sessionId: string,
  command: { name: Name; input: CommandInput<Name> },
  isRunning: () => Promise<boolean>,
): Promise<CommandResult<Name> | undefined> {
  const reply = Promise.withResolvers<CommandResult<Name>>();
  const replyTo = newId("reply");
  const unsubscribe = bus.subscribe(replyTo, (result) => reply.resolve(result as CommandResult<Name>));

  try {
    bus.publish(`commands:${sessionId}`, { ...command, replyTo } satisfies Request);
    for (let waited = 0; waited < REPLY_TIMEOUT_MS; waited += CHECK_MS) {
      const result = await within(CHECK_MS, reply.promise);
      if (result !== undefined) return result;
      if (!(await isRunning())) break;
    }
    // The command may be what ended the turn, with its reply still on the way.
    return await within(CHECK_MS, reply.promise);
  } finally {
    unsubscribe();
  }
}

/**
 * Serves a turn to the other replicas, and gives the function that takes its events. Until one of them shows
 * interest, they hear only that the session has changed, at the turn's first and last event.
 */
export function expose(bus: Bus, turn: Turn): (event: SessionEvent) => void {
  const { sessionId } = turn.setup.owner;
  let isWatched = false;
  let isFirst = true;
  const unsubscribe = bus.subscribe(`commands:${sessionId}`, (message) => {
    const { name, input, replyTo } = message as Request;
    isWatched = true;
    const reply = (result: unknown): void => bus.publish(replyTo, result);
    perform(turn, name, input).then(reply, () => reply(false));
  });
  void turn.ended.then(unsubscribe);
  return (event) => {
    if (isWatched) broadcast(bus, sessionId, event);
    else if (isFirst || isTurnEnd(event)) broadcast(bus, sessionId, null);
    isFirst = false;
  };
}

/** Null only says that the session has changed. */
export function broadcast(bus: Bus, sessionId: string, event: SessionEvent | null): void {
  bus.publish(`events:${sessionId}`, event);
}

/** `listener` gets undefined when the session has changed in a way that it must look up. */
export function overhear(bus: Bus, sessionId: string, listener: (event?: SessionEvent) => void): () => void {
  const hear = (event?: unknown): void => listener((event as SessionEvent | null) ?? undefined);
  return bus.subscribe(`events:${sessionId}`, hear, hear);
}
