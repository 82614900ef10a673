import type { ResolvedBundle } from "../../bundle/types.ts";
import type { CodeRunner } from "../../code/runner.ts";
import type { Workspace } from "../../sandbox/types.ts";
import type { Assessment } from "../../tools/tool.ts";
import type { Message } from "../../wire/content.ts";
import type { AgentEvent, TurnOptions } from "../../wire/events.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { HookFacts, HookName, HookResult } from "../../wire/hooks.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import { isRecord } from "../../wire/json.ts";
import type { Log } from "../../wire/log.ts";
import { OPERATOR } from "../../wire/users.ts";
import type { Span } from "../observer.ts";

export interface Within {
  /** Whom the hook runs for. Outside a conversation, that is the operator. */
  owner?: { user: string };
  signal?: AbortSignal;
  span?: Span;
  /** These are for command hooks alone. */
  workspace?: Workspace;
  turn?: HookedTurn;
  assess?(): Promise<Assessment>;
  hasFailed?: boolean;
  /** More of the event, in Claude Code's words. */
  fields?: Fields;
}

export interface HookedTurn {
  conversation: { messages: Message[] };
  options: TurnOptions;
  emit(event: AgentEvent): void;
}

/** A command hook can say more than a bundle's own. */
export type HookAnswer = HookResult & {
  /** Set on a deny that no hook has decided: one that guards has failed. */
  isFailure?: boolean;
  /** Why the turn is to end. */
  halt?: string;
  permission?: "allow" | "ask";
  permissionReason?: string;
  /** Takes the place of a tool's result. */
  output?: string;
};

/** Claude Code's hooks, by its names for the events. */
export interface CommandHooks {
  has(name: string): boolean;
  /** Never rejects. */
  run(name: string, event: HookFacts, within: Within): Promise<HookAnswer>;
}

export interface Hooks {
  has(name: HookName): boolean;
  /** Never rejects. An event with no hook continues. */
  run(name: HookName, event: HookFacts, within?: Within): Promise<HookAnswer>;
  commands?: CommandHooks;
  /** The same without its command hooks. */
  own?: Hooks;
  /** Imports each hook, and gives what is broken. */
  problems(): Promise<string[]>;
}

/** Hooks whose failure must not let anything through. */
export const isGuard = (name: HookName): boolean =>
  ["prompt/submit", "tool/before", "tool/after"].includes(name);

export const joinNotes = (...notes: (string | false | undefined)[]): string | undefined =>
  notes.filter(Boolean).join("\n") || undefined;

/** How often the `stop` hook may send the model back to work in one turn. */
export const MAX_STOP_REFUSALS = 8;

const SHAPE =
  'A hook returns nothing, { outcome: "continue", additionalContext?, updatedInput? } or { outcome: "deny", reason }.';

/** Strict about keys: a misspelt `updatedInput` would let the original call through. */
function resultOf(value: unknown, file: string): HookResult {
  if (value === undefined || value === null) return { outcome: "continue" };
  const { outcome, reason, additionalContext, updatedInput, ...unknown } = Object(value);
  if (outcome === "deny") {
    return { outcome, reason: typeof reason === "string" && reason.trim() ? reason : `Denied by ${file}` };
  }
  const isValid =
    outcome === "continue" &&
    Object.keys(unknown).length === 0 &&
    (additionalContext === undefined || typeof additionalContext === "string") &&
    (updatedInput === undefined || isRecord(updatedInput));
  if (!isValid) throw new Failure("CODE_SHAPE", `${file} answered in the wrong shape`, { hint: SHAPE });
  return { outcome, ...(additionalContext && { additionalContext }), ...(updatedInput && { updatedInput }) };
}

/** `root` observes the runs that bring no span of their own. */
export function createHooks(
  bundle: Pick<ResolvedBundle, "hooks">,
  runner: CodeRunner,
  log: Log,
  root?: Span,
): Hooks {
  const files = new Map(bundle.hooks.map(({ event, file }) => [event, file]));
  return {
    has: (name) => files.has(name),
    async problems() {
      const found: string[] = [];
      for (const file of files.values()) {
        await runner
          .call({ kind: "describe", file, isHook: true })
          .catch((error) => found.push(describeError(error)));
      }
      return found;
    },
    async run(name, facts, { owner: { user } = { user: OPERATOR }, signal, span = root } = {}) {
      const file = files.get(name);
      if (!file) return { outcome: "continue" };
      const event = { ...facts, user };
      const { sessionId, cwd } = event;
      const own = span?.start("hook", { name, event });
      try {
        const value = await runner.call({ kind: "hook", file, event, user, sessionId, cwd }, { signal });
        const result = resultOf(value, file);
        own?.end({ result });
        return result;
      } catch (failure) {
        const cause = describeError(failure);
        if (!signal?.aborted) log("warn", cause, { source: `hook:${name}`, sessionId });
        // The error may quote the very output that is being withheld.
        const reason = name === "tool/after" ? `${file} failed. The call itself has run.` : cause;
        const result: HookResult = isGuard(name) ? { outcome: "deny", reason } : { outcome: "continue" };
        own?.end({ result, failure });
        return isGuard(name) ? { ...result, isFailure: true } : result;
      }
    },
  };
}
