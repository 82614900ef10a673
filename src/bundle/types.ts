import type { JsonSchema } from "../wire/content.ts";
import type { Diagnostic } from "../wire/diagnostic.ts";
import type { HookName } from "../wire/hooks.ts";
import type { Effort, TurnLimits } from "../wire/settings.ts";

export const MODES = ["local", "lan", "hosted"] as const;
export const POLICIES = ["strict", "trusted", "autopilot"] as const;

export const VERIFICATIONS = ["github", "standard", "token"] as const;

export type Mode = (typeof MODES)[number];
export type SandboxScope = "thread" | "assistant";
export type PolicyName = (typeof POLICIES)[number];

export interface Manifest {
  id: string | null;
  name: string | null;
  version: string;
  defaultModel: string | null;
  mode: Mode;
  sandbox: SandboxScope;
  description?: string;
  /** Narrows the built-in tools. */
  tools?: string[];
  /** The names of the variables that tools and hooks get. */
  env?: string[];
  effort?: Effort;
  temperature?: number;
  maxOutputTokens?: number;
  fallbackModels?: string[];
  limits?: TurnLimits;
  /** As written: a file of the bundle, or the schema itself. */
  outputSchema?: string | JsonSchema;
}

interface McpServerBase {
  name: string;
  optional: boolean;
  /** True if all users reach one process or session. */
  shared?: boolean;
  /** Milliseconds that a call may go without an answer or progress. */
  timeout?: number;
}

export interface StdioServer extends McpServerBase {
  transport: "stdio";
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
}

export interface RemoteServer extends McpServerBase {
  transport: "sse" | "streamable-http";
  url: string;
  headers: Record<string, string>;
  /** For a provider at which `ab` cannot register itself. */
  oauth?: { clientId?: string; clientSecret?: string; scope?: string };
}

/** Variables stand as written; they expand only when the server connects. */
export type McpServer = StdioServer | RemoteServer;

export interface ApprovalPolicy {
  policy: PolicyName;
  allow: string[];
  ask: string[];
  deny: string[];
  /** Calls that only read need no approval, as in Claude Code. It is set for a plugin with no policy. */
  readsFreely?: true;
}

export interface SandboxPolicy {
  scope: SandboxScope;
  ttl?: number;
  idleTimeout: number;
  /** A list holds the hosts that commands may reach, and is never empty. */
  network: boolean | string[];
  maxRunMs?: number;
  maxFileBytes?: number;
  maxProcessCount?: number;
  maxMemoryMb?: number;
  maxDiskMb?: number;
}

/** Every `file` below is relative to the bundle, with forward slashes. */
export interface Command {
  /** Unique among the bundle's commands, or among its skills. */
  name: string;
  description: string;
  /** The body is read only when it is used. */
  file: string;
  argumentHint?: string;
  /** What `$name` calls each argument, in order. */
  argumentNames?: string[];
  /** Allow rules for the turn that it starts, from `allowed-tools`. They may hold variables. */
  allow?: string[];
  /** False for `disable-model-invocation`, and absent for a command outside a plugin: only a user can start it. */
  modelInvocable?: boolean;
}

export interface Skill extends Command {
  modelInvocable: boolean;
}

export interface ToolFile {
  name: string;
  file: string;
}

export interface HookFile {
  event: HookName;
  file: string;
}

/** One of Claude Code's hooks. */
export interface CommandHook {
  /** Its name for the event, such as `PreToolUse`. */
  event: string;
  /** Where it is declared. */
  file: string;
  /** A line for a shell, unless there are `args`. */
  command: string;
  args?: string[];
  matcher?: string;
  /** Rules, one of which a call must match. */
  only?: string[];
  timeoutMs: number;
  /** Whether its failure stops what it guards, if its `onFailure` says. */
  failsClosed?: boolean;
  /** Nothing waits for it, or hears its answer. */
  isAsync?: boolean;
}

export interface Subagent {
  name: string;
  file: string;
  description: string;
  instructions: string;
  model?: string;
  effort?: Effort;
  /** Tool names or patterns; absent means all of its parent's. */
  tools?: string[];
  /** Those that it does not get, even so. */
  withheld?: string[];
}

/** A URL's variables stand as written. */
export type Destination = { url: string } | { channel: string; conversation: string };

interface TriggerBase {
  /** Unique among the bundle's triggers. */
  name: string;
  file: string;
  description?: string;
  prompt: string;
  /** Tool names or patterns. Only a schedule can be without, and then has them all. */
  tools?: string[];
  deliver?: Destination;
  /** The ids of those who may answer its questions from a channel. */
  approvers: string[];
}

export interface Schedule extends TriggerBase {
  kind: "schedule";
  cron: string;
  timezone: string;
}

export interface Webhook extends TriggerBase {
  kind: "webhook";
  verify: (typeof VERIFICATIONS)[number];
  /** A variable, as written. */
  secret: string;
  /** Empty for all. */
  events: string[];
  /** The payload's fields that name a delivery's conversation, as dotted paths. */
  conversation: string[];
}

export type Trigger = Schedule | Webhook;

export type PlatformName = "slack";

/** Those in a chat workspace who are not its members. */
export type Standing = "guests" | "outsiders" | "bots";

export interface ChannelFile {
  name: string;
  file: string;
  platform: PlatformName;
  /** Who is answered besides members. */
  allow: Standing[];
  /** Its credentials and `apiUrl`. Variables stand as written. */
  settings: Record<string, string>;
}

export interface MemorySeed {
  heading: string;
  content: string;
  scope: "user";
}

/** A symlink that leads out of the bundle. */
export interface OutwardLink {
  file: string;
  /** A real path. */
  target: string;
}

export interface McpConfig {
  /** Whichever dialect the file is in, without the entries that are disabled or were skipped. */
  servers: McpServer[];
  /** Where each server is declared, by name. */
  places: Record<string, Pick<Diagnostic, "file" | "line" | "column">>;
}

interface BundleParts {
  manifest: Manifest;
  /** The one that the manifest holds or names. */
  outputSchema?: JsonSchema;
  skills: Skill[];
  tools: ToolFile[];
  hooks: HookFile[];
  commandHooks: CommandHook[];
  commands: Command[];
  /** Its name, if it is a Claude Code plugin. */
  plugin?: string;
  subagents: Subagent[];
  triggers: Trigger[];
  channels: ChannelFile[];
  hasKnowledge: boolean;
  outwardLinks: OutwardLink[];
}

/** What a folder holds. A file that is absent is null. */
export interface Bundle extends BundleParts {
  /** The real path of the folder. */
  path: string;
  agentsMd: string | null;
  userMd: string | null;
  mcpConfig: McpConfig | null;
  approvalPolicy: ApprovalPolicy | null;
  sandboxPolicy: Partial<SandboxPolicy> | null;
  /** Those that hold in every mode. The resolved bundle has these and the rest. */
  diagnostics: Diagnostic[];
}

/** A bundle that is ready to run: defaults applied, and filtered for its mode. */
export interface ResolvedBundle extends BundleParts {
  /** Under `ab serve`, gives a copy of `root` if this file has been edited since the bundle was loaded. */
  originalRoot?(file: string): string | undefined;
  /** The real path of the folder that its files are read from. */
  root: string;
  /** The real path of the folder or archive that the user named. `root` differs for an archive or a copy. */
  source: string;
  /** For a bundle that was fetched, whose `source` is then its copy. */
  origin?: Origin;
  /** What stored data belongs to: the manifest's `id`, or else the source folder's real path. */
  key: string;
  /** The manifest's, unless the operator overrides it. */
  mode: Mode;
  systemPrompt: string;
  memorySeed: MemorySeed[];
  mcpServers: McpServer[];
  /** The names of the variables that its tools and hooks get. */
  env: string[];
  policies: { approval: ApprovalPolicy; sandbox: SandboxPolicy };
  diagnostics: Diagnostic[];
}

/** Where a bundle was fetched from. No credential is in any of it. */
export interface Origin {
  address: string;
  /** The address without its tag, ref or digest. */
  source: string;
  /** The address with a digest or commit. It equals `address` if that was pinned. */
  pinned: string;
  /** The SHA-256 of the content, as an archive. */
  digest: string;
}
