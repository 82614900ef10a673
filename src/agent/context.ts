import type { Owner, Workspace } from "../sandbox/types.ts";
import type { AgentEvent, Answer, Question, TurnOptions } from "../wire/events.ts";
import type { HookFacts, HookName, HookResult } from "../wire/hooks.ts";
import type { Fields } from "../wire/hosts/native.ts";
import type { Protocol } from "../wire/serving/audit.ts";
import type { Agent } from "./agent.ts";
import type { Conversation } from "./conversation.ts";
import type { Budget } from "./model/budget.ts";
import type { Span } from "./observer.ts";
import type { HookAnswer } from "./pipeline/hooks.ts";
import type { Writes } from "./pipeline/writes.ts";

export type NewQuestion = Omit<Question, "questionId" | "binding">;

/** What the loop works with. It knows nothing of storage. Each subagent gets a narrower copy. */
export interface TurnContext {
  agent: Agent;
  owner: Owner;
  workspace: Workspace;
  /** The turn belongs to no session, so nothing of it needs to reach another replica. */
  isUnstored?: boolean;
  conversation: Conversation;
  protocol?: Protocol;
  options: TurnOptions;
  budget: Budget;
  signal: AbortSignal;
  /** The parent of what is started here. */
  span: Span;
  /** Rules that the user has allowed for the root session. */
  granted: string[];
  /** The ids of the models that have given way to a fallback in this turn, its subagents included. */
  unavailable: Set<string>;
  /** A durable event changes the conversation at once, and is stored and announced by the next `flush`. */
  emit(event: AgentEvent): void;
  /** If it fails, the turn has already been ended. */
  flush(): Promise<void>;
  /** Absent where files get no checkpoints. Gives what to call when the call has ended. */
  checkpoint?(writes: Writes): Promise<() => Promise<void>>;
  /** Absent when nobody can be asked. Gives undefined when nobody answers. */
  ask?(question: NewQuestion, signal: AbortSignal): Promise<Answer | undefined>;
}

type Session = Pick<TurnContext, "agent" | "owner" | "workspace" | "span">;

function eventOf({ owner, workspace }: Session): HookFacts {
  return { sessionId: owner.sessionId, cwd: workspace.enter(), host: "ab" };
}

/** Runs a hook about the conversation, if the bundle has it. Subagents share only the hooks about tools. */
export async function runHook(
  turn: Session | TurnContext,
  name: HookName,
  event: Partial<HookFacts> = {},
  fields?: Fields,
): Promise<HookAnswer> {
  const running = "conversation" in turn ? turn : undefined;
  if (running?.options.subagent || !turn.agent.hooks.has(name)) return { outcome: "continue" };
  return turn.agent.hooks.run(name, { ...eventOf(turn), ...event }, { ...turn, turn: running, fields });
}

/** For one of Claude Code's events that a bundle's own hooks do not have. */
export async function runCommandHooks(turn: TurnContext, name: string, fields?: Fields): Promise<HookResult> {
  const { commands } = turn.agent.hooks;
  return commands?.has(name)
    ? commands.run(name, eventOf(turn), { ...turn, turn, fields })
    : { outcome: "continue" };
}

export function addContext(turn: TurnContext, hook?: HookResult): void {
  const text = hook?.outcome === "continue" && hook.additionalContext;
  if (text) turn.emit({ type: "context.added", text });
}
