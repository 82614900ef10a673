// Adds Claude Code's command hooks to a bundle's own. They run first, so the bundle's own see what they have changed.
import { CLAUDE_EVENTS, hookNameOf } from "../../bundle/plugin/vocabulary.ts";
import { describeError } from "../../wire/failure.ts";
import type { HookName } from "../../wire/hooks.ts";
import { type CommandHooks, type HookAnswer, type Hooks, isGuard, joinNotes } from "../pipeline/hooks.ts";
import type { CommandHookOptions } from "./run.ts";

/** How many sessions are remembered as started. One that is forgotten is resumed again. */
const MAX_STARTED = 10_000;

const eventsOf = (name: HookName): string[] =>
  Object.keys(CLAUDE_EVENTS).filter((event) => CLAUDE_EVENTS[event] === name);

export function withCommandHooks(own: Hooks, options: CommandHookOptions): Hooks {
  const events = new Set(options.bundle.commandHooks.map(({ event }) => event));
  // No conversation is at hand when a session ends, so its transcript is written at each stop.
  if (events.has("SessionEnd")) events.add("Stop");

  const started = new Set<string>();
  /** A session is resumed only by its first prompt here. */
  function isDue(sessionId: string, source: unknown): boolean {
    const wasStarted = started.delete(sessionId);
    started.add(sessionId);
    const [oldest = ""] = started;
    if (started.size > MAX_STARTED) started.delete(oldest);
    return source !== "resume" || !wasStarted;
  }

  const commands: CommandHooks = {
    has: (name) => events.has(name),
    async run(name, event, within) {
      if (name === "SessionStart" && !isDue(event.sessionId, within.fields?.source))
        return { outcome: "continue" };
      try {
        return await (await import("./run.ts")).runCommandHooks(options, name, event, within);
      } catch (error) {
        const reason = `The ${name} hooks could not run: ${describeError(error)}`;
        options.log("warn", reason, { sessionId: event.sessionId });
        return isGuard(hookNameOf(name))
          ? { outcome: "deny", reason, isFailure: true }
          : { outcome: "continue" };
      }
    },
  };

  return {
    ...own,
    own,
    commands,
    has: (name) => own.has(name) || eventsOf(name).some(commands.has),
    async run(name, event, within = {}) {
      const native = eventsOf(name).at(within.hasFailed ? -1 : 0) ?? "";
      if (!commands.has(native)) return own.run(name, event, within);
      const first = await commands.run(native, event, within);
      if (first.outcome === "deny") return first;
      const { updatedInput: toolInput = event.toolInput, output: toolResponse = event.toolResponse } = first;
      const last: HookAnswer = await own.run(name, { ...event, toolInput, toolResponse }, within);
      if (last.outcome === "deny") return last;
      return {
        ...first,
        ...last,
        additionalContext: joinNotes(first.additionalContext, last.additionalContext),
      };
    },
  };
}
