// What stands between a conversation and the operating system's way of confining a shell.
import type { Environment } from "../../system/environment.ts";
import type { Confinement } from "../bubblewrap/bubblewrap.ts";
import type { Guards } from "../guard/leases.ts";
import type { Undone } from "../guard/undo.ts";
import type { Network } from "../network/network.ts";
import type { Shell, ShellLimits } from "../shell.ts";
import type { Layout, Needs } from "../types.ts";
import type { TemporaryPlace } from "./temporary.ts";

/** The conversation that a backend serves. */
export interface Setting {
  root: string;
  layout(): Layout;
  guards: Guards;
  /** Whether the workspace is a folder that the operator named. */
  isProject: boolean;
  env: Environment;
  /** Where the workspace's guard keeps its records and what it takes out. */
  stateFolder: string;
  /** AB_HOME. */
  home: string;
  temporary: TemporaryPlace;
  userHome: string;
  skillsFolder: string;
  /** The folder of the user's uploads, if it lies outside the workspace. */
  uploads?: string;
  warn(message: string): void;
}

export interface Listener {
  /** Changes to protected files were undone. */
  onUndone(changes: Undone[]): void;
  /** The backend stopped processes of its own accord. */
  onHalt(reason: string): void;
}

export interface Conditions {
  network: Network;
  limits: ShellLimits;
  needs: Needs;
}

/** A shell, confined or not. */
export interface Live extends Pick<Shell, "run" | "interrupt"> {
  /** The outermost process, if /proc shows all others from there. */
  readonly pid?: number;
  /** Ends every process. A running git gets `patienceMs` to finish. */
  halt(reason?: string, patienceMs?: number): Promise<void>;
  /** Whether it still covers the files that it should. */
  isCurrent(): Promise<boolean>;
  readonly finished: Promise<void>;
}

/** What one shell may touch, and what it starts with. */
export interface Enclosure extends Confinement {
  env: Record<string, string>;
  limits: ShellLimits;
}

export interface ConfinedShell extends Omit<Shell, "pid">, Pick<Live, "pid"> {
  /** Whether a file that the user moves leaves its cover behind. A mount goes with it. */
  coversByName?: boolean;
  /** The same at two moments only if nothing ran in between. Undefined if that is not known. */
  activity(): string | undefined;
  runsGit(): Promise<boolean>;
  letGitFinish(patienceMs?: number): Promise<void>;
}

/** One system's way of confining a shell. Gives the function that starts it. */
export type Confine = (enclosure: Enclosure) => Promise<() => ConfinedShell>;

export interface Backend {
  start(layout: Layout, conditions: Conditions): Promise<Live>;
  /** Whether commands have left files that closing deletes. */
  hasFiles(): boolean;
  /** Redoes changes that the user has approved. */
  approve(changes: Undone[]): Promise<void>;
  /** For when every shell has finished. */
  close(): Promise<void>;
}
