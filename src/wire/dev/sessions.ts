// /api/sessions: Claude Code and Codex in a terminal. Replies are `{session}`, but for the list.

import { type Static, Type } from "@sinclair/typebox";
import type { HostName } from "../hooks.ts";
import { closed } from "../schema.ts";
import { Host } from "./schema.ts";

export const MAX_LIVE_SESSIONS = 4;
/** Of UTF-8. Send a longer paste in pieces. */
export const MAX_INPUT_BYTES = 16 * 1024;
export const MAX_TERMINAL_SIZE = 500;

const Cells = Type.Integer({ minimum: 1, maximum: MAX_TERMINAL_SIZE });

/** The body of `resize`. */
export const TerminalSize = closed({ cols: Cells, rows: Cells });
export type TerminalSize = Static<typeof TerminalSize>;

export const HostSessionRequest = closed({
  host: Host,
  prompt: Type.Optional(Type.String()),
  ...TerminalSize.properties,
});
export type HostSessionRequest = Static<typeof HostSessionRequest>;

/** The first prompt is sent again, unless the body says not to. */
export const HostSessionRestart = closed({
  ...TerminalSize.properties,
  withoutPrompt: Type.Optional(Type.Boolean()),
});
export type HostSessionRestart = Static<typeof HostSessionRestart>;

export const HostSessionInput = closed({ data: Type.String() });

export interface HostSession extends TerminalSize {
  id: string;
  host: HostName;
  state: "running" | "exited" | "terminated";
  /** Unix milliseconds, as is `endedAt`. */
  startedAt: number;
  endedAt?: number;
  exitCode?: number;
  signal?: string;
  pid?: number;
  prompt?: string;
  restartOf?: string;
  /** The host's own id for the session, learnt from its first receipt. */
  traceSessionId?: string;
  /** A session is stale when `epochId` is no longer the active epoch. */
  authority: { projectRoot: string; epochId: string; install: string };
}

export interface HostAvailability {
  host: HostName;
  launchable: boolean;
  reason?: string;
  executable?: string;
}

export interface HostSessionList {
  sessions: HostSession[];
  hosts: HostAvailability[];
}

/** The events of GET /api/sessions/<id>/stream. Output is base64. */
export type HostSessionFrame =
  { event: "state" | "end"; data: { session: HostSession } } | { event: "output"; data: { data: string } };
