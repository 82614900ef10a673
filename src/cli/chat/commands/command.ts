import type { Agent, Runtime } from "../../../agent/agent.ts";
import type { Toolbox } from "../../../agent/toolbox/toolbox.ts";
import type { Owner } from "../../../sandbox/types.ts";
import type { Sessions } from "../../../sessions/sessions.ts";
import type { Content } from "../../../wire/content.ts";
import type { Screen } from "../screen.ts";

/** What a command can see of the chat and do with it. */
export interface ChatControls {
  readonly agent: Agent;
  readonly runtime: Runtime;
  readonly sessions: Sessions;
  readonly screen: Screen;
  readonly owner: Owner;
  readonly serverPrompts: Command[];
  readonly signal: AbortSignal | undefined;
  /** Whether turns may only read. */
  isPlanning: boolean;
  toolbox(): Promise<Toolbox>;
  send(line: string, more?: Content): Promise<void>;
  compact(): Promise<void>;
  startAfresh(): Promise<void>;
  resume(sessionId: string): Promise<void>;
  exit(): void;
}

export interface Command {
  name: string;
  description: string;
  argumentHint?: string;
  /** `line` is all that was typed, and `args` what follows the name. */
  run(chat: ChatControls, args: string, line: string): void | Promise<void>;
}
