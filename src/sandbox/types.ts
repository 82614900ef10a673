import type { Rule } from "../bundle/rules.ts";
import type { ResolvedBundle } from "../bundle/types.ts";

export interface Owner {
  user: string;
  sessionId: string;
}

/** What a conversation may touch. Every path is absolute. Where folders nest, the innermost decides. */
export interface Layout {
  root: string;
  /** The folders of skills and knowledge that the workspace does not show anyway. */
  skills: string[];
  /** The folders of skills and knowledge that lie in the workspace. */
  skillsInWorkspace: string[];
  /** Where tool output that was too long is kept. */
  output: string;
  /** Out of reach, even inside the workspace. */
  hidden: string[];
  /** Paths in the workspace that run or grant rights later, whether or not they exist yet. */
  protected: string[];
  /** False if nothing outside the sandbox takes settings or code from the workspace, so nothing is protected. */
  isExposed?: boolean;
  /** The `.claude` in which the bundle's commands and hooks may keep notes. All else in it stays protected. */
  notes?: string;
  /** The deny rules that name paths. */
  denied?: { unreadable: Rule[]; unwritable: Rule[] };
  /** The top of the working tree and the git folder, if the workspace is a linked worktree or a subfolder. */
  repository?: { top: string; git: string };
}

/**
 * `records` changes only the repository, `rewrites` also files, and `switches` replaces them with another commit's.
 */
export type GitUse = "reads" | "records" | "rewrites" | "switches";

/** What a line says that it will do. It only chooses the mounts: whatever the line then does is reviewed. */
export interface Needs {
  git?: GitUse;
  /** Words that may name the commits whose files git is to check out. Absent if the line does not say which. */
  targets?: string[];
  /** Whether it starts something in the background. */
  isLasting?: boolean;
  /** Whether it must be kept from changing the project's files. Git's own folder stays as it is for any line. */
  isReadOnly?: boolean;
}

export interface CommandOptions {
  /** The policy's `maxRunMs` caps it. */
  timeoutMs?: number;
  signal: AbortSignal;
  /** Standard output and standard error, interleaved, in whole characters. */
  onOutput(text: string): void;
  needs?: Needs;
  /** Asks whether to keep a change to protected files, or to allow a host. Undefined if nobody answers. */
  confirm?(question: string): Promise<boolean | undefined>;
}

export interface CommandOutcome {
  /** Absent if the command was stopped. */
  code?: number;
  /** What else happened, such as why it was stopped. */
  notes: string[];
}

/** Where the files go that a conversation's user brings. */
export interface Uploads {
  /** A private workspace itself. Everybody can read a project, so there it is a folder of the conversation's. */
  folder: string;
  /** For `ab` alone, on the same file system. */
  state: string;
  /** The user's disk quota, which holds for their files in a project too. */
  maxBytes: number;
  /** Throws unless that quota has room for this many more bytes. */
  reserve(bytes: number): Promise<void>;
}

/** The folder that a conversation works in. Nothing exists on disk until it is first used. */
export interface Workspace {
  /** Absolute. */
  readonly root: string;
  /** For what `ab` can make again. No tool or command reaches it. */
  readonly cache: string;
  readonly uploads: Uploads;
  readonly policies: ResolvedBundle["policies"];
  /** Creates the folder if need be, counts as activity, and gives `root`. */
  enter(): string;
  /** Creates a folder that lasts across the user's sessions and goes with the user. No tool or command reaches it. */
  userFolder(): string;
  /** What the model must be told, once, such as that its files have expired. */
  takeNotice(): string | undefined;
  layout(): Layout;
  /** Whether `run` confines a command well enough to lower its risk. Seatbelt does not count. */
  isSandboxed(): Promise<boolean>;
  /** Runs a line of bash. What it leaves in the background lives until the workspace has been idle. */
  run(command: string, options: CommandOptions): Promise<CommandOutcome>;
  /** Throws unless the user has room on the disk for this many more bytes. */
  reserve(bytes: number): Promise<void>;
  /** True while what its commands have left in the background may be running. */
  hasSandbox(): boolean;
  /** Stops the commands of every conversation that works in this folder. */
  stopCommands(reason: string): Promise<void>;
}

export interface Workspaces {
  /** Cheap, and touches no file. A throwaway workspace is private even when the operator named a project. */
  open(owner: Owner, options?: { throwaway?: boolean }): Workspace;
  /** Stops a conversation's processes and empties its /tmp. */
  leave(sessionId: string): Promise<void>;
  /** The same for all of a user's conversations. */
  dismiss(user: string): Promise<void>;
  /** For a server's start: clears up after killed processes, and logs which limits cannot be enforced. */
  prepare(): Promise<void>;
  /** Stops a conversation's processes and deletes its private folder. A named or shared folder stays. */
  discard(owner: Owner): Promise<void>;
  /** For a bundle's new version, before its first command: keeps what runs, if it is confined as it now would be. */
  inherit(earlier: Workspaces): void;
  /** Whether a change to a protected file has been undone, or a host refused, with nobody to ask about it. */
  hasRefusedUnasked(): boolean;
  close(): Promise<void>;
}
