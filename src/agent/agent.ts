// A bundle made runnable: its model, tools, hooks, policy and workspaces. It holds no conversation.

import type { ResolvedBundle, Subagent } from "../bundle/types.ts";
import { declaredVariables } from "../bundle/variables.ts";
import { createCodeRunner } from "../code/runner.ts";
import type { CodeOptions } from "../code/worker.ts";
import type { McpPool } from "../mcp/pool.ts";
import type { Model } from "../models/model.ts";
import type { Ceilings } from "../sandbox/limits/values.ts";
import type { NetworkGrants } from "../sandbox/network/types.ts";
import type { Owner, Workspace, Workspaces } from "../sandbox/types.ts";
import { createWorkspaces } from "../sandbox/workspaces.ts";
import type { Store } from "../store/types.ts";
import type { Environment } from "../system/environment.ts";
import { createMcpTools, type McpTools } from "../tools/mcp/tools.ts";
import type { TurnOptions } from "../wire/events.ts";
import { describeError, Failure } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import { overlay, type TurnSettings } from "../wire/settings.ts";
import { OPERATOR } from "../wire/users.ts";
import { withCommandHooks } from "./command-hooks/hooks.ts";
import type { ProjectInstructions } from "./files/project-instructions.ts";
import { type PromptMemories, promptMemories } from "./memories.ts";
import type { DailyLimit } from "./model/daily-limit.ts";
import {
  createModels,
  type ModelChoice,
  type Models,
  onlyModel,
  readyModel,
  withModel,
} from "./model/model-choice.ts";
import { type Observer, Span } from "./observer.ts";
import { createHooks, type Hooks } from "./pipeline/hooks.ts";
import { createPolicy, type OperatorPolicy, type Policy } from "./pipeline/policy.ts";
import { createToolSource, type ToolOptions } from "./toolbox/source.ts";
import type { Toolbox } from "./toolbox/toolbox.ts";

/** The operator's side of an agent: what stays the same when one bundle replaces another. */
export interface Runtime extends ToolOptions {
  store: Store;
  pool: McpPool;
  home: string;
  env: Environment;
  /** The provider keys and `AB_*` variables that the bundle's code may ask for. */
  allowEnv?: string[];
  log: Log;
  /** What the operator has said about models, or the one model to use whatever the bundle says. */
  models: ModelChoice | Model;
  /** Laid over the manifest's. */
  settings?: TurnSettings;
  policy: OperatorPolicy;
  /** The one workspace. Without it, each conversation or user gets a private folder in `workspacesFolder`. */
  project?: string;
  workspacesFolder?: string;
  /** Whether the model is given the AGENTS.md or CLAUDE.md of `project`. */
  projectInstructions?: boolean;
  /** Whether a file can come in the middle of a conversation. */
  takesUploads?: boolean;
  /** Another agent's MCP connections, used in place of its own. It does not close them. */
  borrowedServers?: McpTools;
  /** Where tools and hooks run and what they import, if that is not simply what lies in the bundle's root. */
  code?: Pick<CodeOptions, "root" | "originals">;
  noSandbox: boolean;
  network?: NetworkGrants;
  ceilings?: Ceilings;
  /** The operator's files, which stay out of sight even inside a workspace. */
  hide: string[];
  observers?: Observer[];
  dailyLimit?: DailyLimit;
  /** Present under `ab serve`, which has several users. */
  served?: { maxProcesses: number; address?(): string | undefined };
}

export interface Agent {
  bundle: ResolvedBundle;
  store: Store;
  policy: Policy;
  hooks: Hooks;
  workspaces: Workspaces;
  /** The folder that the operator named, if any. */
  project?: string;
  /** The connections that its MCP tools use. */
  servers: McpTools;
  memories: PromptMemories;
  /** Opens a secret answer. */
  sealer: Store["sealer"];
  /** The manifest's and the operator's, which each turn starts from. */
  settings: TurnSettings;
  /** What a turn runs with, given what its caller chose. */
  options(chosen?: TurnOptions): TurnOptions;
  readonly models: Models;
  /** Makes another model the main one, as if the operator had named it. If that throws, nothing has changed. */
  useModel(name: string): void;
  /** As they are now. Each problem with them is logged once. */
  projectInstructions(workspace: Workspace): Promise<ProjectInstructions>;
  dailyLimit?: DailyLimit;
  /** The main model. Throws a `Failure` that says what is missing, for it or for any other that a turn needs. */
  model(): Model;
  /** Nearly free while no server's tools have changed. */
  toolbox(owner: Owner, workspace: Workspace, subagent?: Subagent, options?: TurnOptions): Promise<Toolbox>;
  /** Gives a root span for this owner's work. `listener` hears only of the spans under it. */
  observe(owner: Owner, listener?: Observer): Span;
  /** Lists the servers' tools and imports the bundle's. Gives what is broken. */
  problems(): Promise<string[]>;
  /** Stops the session's commands, and the code and servers that only it has used, unless those are kept for the user's next one. */
  leave(sessionId: string, options?: { keep?: boolean }): Promise<void>;
  /** Stops all that runs for a user between turns. */
  dismiss(user: string): Promise<void>;
  /** Keeps it from closing until this is disposed of. */
  hold(): Disposable;
  /** True from the moment that nothing holds it after `close`. */
  readonly isClosed: boolean;
  /** Stops its processes, once nothing holds it. */
  close(): Promise<void>;
}

export function settingsOf(
  { manifest, outputSchema }: ResolvedBundle,
  operator: TurnSettings = {},
): TurnSettings {
  const { effort, temperature, maxOutputTokens, limits } = manifest;
  return overlay({ effort, sampling: { temperature }, maxOutputTokens, limits, outputSchema }, operator);
}

/** For the registry. It starts nothing: servers, code and folders come with their first use. */
export function createAgent(bundle: ResolvedBundle, runtime: Runtime): Agent {
  const { store, env, allowEnv = [], log, dailyLimit, observers = [] } = runtime;
  const policy = createPolicy(bundle.policies.approval, runtime.policy);
  const runner = createCodeRunner({
    root: bundle.root,
    declared: bundle.env,
    env,
    allowEnv,
    log,
    ...runtime.served,
    ...runtime.code,
  });
  const workspaces = createWorkspaces({ ...runtime, bundle, folder: runtime.workspacesFolder });
  const servers = runtime.borrowedServers ?? createMcpTools(runtime.pool, bundle, { offersLogin: true });
  const tools = createToolSource({
    ...runtime,
    bundle,
    policy,
    runner,
    servers,
    credentials: runtime.pool.credentials,
  });
  const settings = settingsOf(bundle, runtime.settings);
  let models =
    "generate" in runtime.models ? onlyModel(runtime.models) : createModels(bundle, runtime.models, env, log);
  const model = (): Model => readyModel(bundle, models, settings, dailyLimit !== undefined);
  const memories = promptMemories(bundle, store.memories, log);
  const holds = new Set<Promise<void>>();
  const warned = new Set<string>();
  let isClosed = false;

  /** A command hook obeys what it finds in the workspace, so only the operator's own may run outside the sandbox. */
  async function confines(workspace: Workspace): Promise<boolean> {
    if (runtime.shell === "sandboxed" && !(await workspace.isSandboxed())) {
      throw new Failure("SANDBOX", "command hooks need a sandbox under `ab serve`, and there is none", {
        hint: "`ab doctor` says why.",
      });
    }
    return runtime.served !== undefined || workspace.root !== runtime.project;
  }

  return {
    bundle,
    store,
    policy,
    hooks: withCommandHooks(createHooks(bundle, runner, log), { ...runtime, allowEnv, bundle, confines }),
    workspaces,
    settings,
    // The schema is for the agent's own answer.
    options: (chosen = {}) =>
      overlay(chosen.subagent ? { ...settings, outputSchema: undefined } : settings, chosen),
    get models() {
      return models;
    },
    dailyLimit,
    model,
    useModel(name) {
      const choice = "generate" in runtime.models ? {} : runtime.models;
      const next = createModels(bundle, withModel(bundle, choice, name), env, log);
      readyModel(bundle, next, settings);
      models = next;
    },
    async projectInstructions(workspace) {
      if (!runtime.projectInstructions || workspace.root !== runtime.project)
        return { text: "", files: [], problems: [] };
      const { readProjectInstructions } = await import("./files/project-instructions.ts");
      const found = readProjectInstructions(workspace.layout(), bundle, policy);
      for (const problem of found.problems) {
        if (!warned.has(problem)) log("warn", problem);
        warned.add(problem);
      }
      return found;
    },
    toolbox: (owner, workspace, subagent, options) =>
      tools.load({ user: owner.user, workspace }, subagent, options),
    project: runtime.project,
    sealer: store.sealer,
    servers,
    memories,
    observe: (owner, listener) => new Span(listener ? [...observers, listener] : observers, owner),
    async leave(sessionId, options) {
      await Promise.all([
        runner.leave(sessionId, options),
        servers.leave(sessionId, options),
        workspaces.leave(sessionId),
      ]);
    },
    async dismiss(user) {
      await Promise.all([runner, servers, workspaces, memories].map((part) => part.dismiss(user)));
    },
    async problems() {
      const scope = { user: OPERATOR, workspace: workspaces.open({ user: OPERATOR, sessionId: "" }) };
      const checks = await Promise.allSettled([
        Promise.try(model).then(() => []),
        // Hooks are not imported here, so nothing else would name what they lack.
        Promise.try(declaredVariables, bundle.env, { env, allowEnv }).then(() => tools.problems(scope)),
        bundle.commandHooks.length > 0 ? confines(scope.workspace).then(() => []) : [],
      ]);
      return checks.flatMap((check) =>
        check.status === "rejected" ? describeError(check.reason) : check.value,
      );
    },
    hold() {
      const { promise, resolve } = Promise.withResolvers<void>();
      holds.add(promise);
      return {
        [Symbol.dispose]() {
          holds.delete(promise);
          resolve();
        },
      };
    },
    get isClosed() {
      return isClosed;
    },
    async close() {
      while (holds.size > 0) await Promise.all(holds);
      isClosed = true;
      await Promise.all([
        runtime.borrowedServers ? undefined : servers.close(),
        tools.close(),
        runner.close(),
        workspaces.close(),
      ]);
    },
  };
}
