// What a caller asks of a turn, and all that the turn is then given.
import type { Agent } from "../../agent/agent.ts";
import type { Owner, Workspace } from "../../sandbox/types.ts";
import type { RequestId, TurnOptions } from "../../wire/events.ts";
import type { Protocol } from "../../wire/serving/audit.ts";
import type { TraceContext } from "../../wire/serving/trace.ts";
import type { Credential } from "../../wire/users.ts";
import type { Checkpoints } from "../checkpoints/checkpoints.ts";
import type { Lapses } from "../lapses.ts";
import type { SessionState } from "../state.ts";
import type { JournalOptions } from "./journal.ts";

export interface TurnRequest {
  /** The caller's name for the turn, which its events carry. */
  requestId: RequestId;
  protocol: Protocol;
  /** Where the caller's trace stands. */
  trace?: TraceContext;
  /** Whether anybody is there to answer questions. */
  attended: boolean;
  options?: TurnOptions;
  /** The turn is interrupted when this lapses, also in a process that takes it over. */
  credential?: Credential;
  /** Awaited once the session is claimed. If it rejects, the turn ends before its prompt is stored. */
  precondition?(): Promise<void>;
}

/** The log that a turn is taken over from may not name its protocol. */
export type KnownRequest = Omit<TurnRequest, "protocol"> & Partial<TurnRequest>;

export interface TurnSetup extends KnownRequest, JournalOptions {
  agent: Agent;
  owner: Owner;
  workspace: Workspace;
  state: SessionState;
  lapses: Lapses;
  questionTimeoutMs?: number;
  checkpoints?: Checkpoints;
  isUnstored?: boolean;
  /** Gives the session up with the turn unfinished. */
  abandon(): Promise<void>;
}
