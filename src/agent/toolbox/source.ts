// Gathers an agent's tools from where they live, and keeps each toolbox until a server's tools change.

import { callableSubagents } from "../../bundle/parts/subagents.ts";
import { builtinNames, withheldTools } from "../../bundle/tool-names.ts";
import type { ResolvedBundle, Subagent } from "../../bundle/types.ts";
import type { CodeRunner } from "../../code/runner.ts";
import type { McpScope } from "../../mcp/types.ts";
import { ANONYMOUS, type Store } from "../../store/types.ts";
import type { OpenCredentials } from "../../system/credentials.ts";
import { askTool } from "../../tools/builtin/ask.ts";
import type { Knowledge } from "../../tools/builtin/knowledge/knowledge.ts";
import { memoryTools } from "../../tools/builtin/memory.ts";
import { skillTool } from "../../tools/builtin/skill.ts";
import { taskTool } from "../../tools/builtin/task.ts";
import { todoTool } from "../../tools/builtin/todo.ts";
import { bundleTools } from "../../tools/bundle.ts";
import type { LoadedMcp, McpTools } from "../../tools/mcp/tools.ts";
import type { Tool } from "../../tools/tool.ts";
import type { TurnOptions } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import type { Policy } from "../pipeline/policy.ts";
import { assembleToolbox, modelSkills, type Toolbox } from "./toolbox.ts";

export interface ToolOptions {
  /** `sandboxed` leaves `bash` out where the OS gives no sandbox. */
  shell: "always" | "sandboxed";
  allowFetch: string[];
}

interface Sources extends ToolOptions {
  bundle: ResolvedBundle;
  policy: Policy;
  store: Store;
  servers: McpTools;
  runner: CodeRunner;
  home: string;
  log: Log;
  credentials: OpenCredentials;
  /** Present if there are several users. */
  served?: object;
}

export interface ToolSource {
  load(scope: McpScope, subagent?: Subagent, options?: TurnOptions): Promise<Toolbox>;
  /** The required servers that are down, or to which a sole user has not logged in. */
  problems(scope: McpScope): Promise<string[]>;
  close(): Promise<void>;
}

export function createToolSource(sources: Sources): ToolSource {
  const { bundle, policy, servers } = sources;
  const toolboxes = new WeakMap<Tool[], Map<string, Toolbox>>();
  let builtIns: Promise<Tool[]> | undefined;
  const knowledge: Promise<Knowledge> | undefined = bundle.hasKnowledge
    ? import("../../tools/builtin/knowledge/knowledge.ts").then((module) => module.createKnowledge(sources))
    : undefined;
  const stores = { credentials: sources.credentials, values: async () => sources.store.values };
  let importing: Promise<Tool[]> | undefined;

  /** The tools that the bundle adds, which can fail to start. */
  async function loadAdded(scope: McpScope): Promise<{ own: Tool[]; remote: LoadedMcp }> {
    importing ??= bundleTools(bundle, sources.runner, stores).catch((error) => {
      importing = undefined;
      throw error;
    });
    const [own, remote] = await Promise.all([importing, servers.load(scope)]);
    return { own, remote };
  }

  return {
    async problems(scope) {
      // In the background, so that a server is ready at once and its first search waits less.
      (await knowledge)?.prepare().catch((error) => {
        if (error.name !== "AbortError") sources.log("warn", describeError(error));
      });
      return problemsOf((await loadAdded(scope)).remote, !sources.served);
    },
    close: async () => (await knowledge)?.close(),
    async load(scope, subagent, { tools: only, writesNoMemory } = {}) {
      builtIns ??= builtIn(sources, knowledge);
      const [all, { own, remote }] = await Promise.all([builtIns, loadAdded(scope)]);
      const problems = problemsOf(remote, false);
      const isForgetful = writesNoMemory || scope.user === ANONYMOUS;
      const key = JSON.stringify([subagent?.name, isForgetful, only, problems]);
      const variants = toolboxes.get(remote.tools) ?? new Map<string, Toolbox>();
      const toolbox =
        variants.get(key) ??
        assembleToolbox({
          bundle,
          policy,
          subagent,
          only,
          problems,
          builtIn: isForgetful ? all.filter((tool) => !changesMemory(tool)) : all,
          // A server may list its tools in another order at each start.
          added: [...own, ...remote.tools.toSorted((a, b) => (a.name < b.name ? -1 : 1))],
          gated: remote.gated,
          missing: missingServers(remote),
          instructions: remote.instructions,
        });
      toolboxes.set(remote.tools, variants.set(key, toolbox));
      return toolbox;
    },
  };
}

const problemsOf = ({ failures }: LoadedMcp, countsLogins: boolean): string[] =>
  failures.flatMap(({ optional, needsLogin, message }) =>
    optional || (needsLogin && !countsLogins) ? [] : message,
  );

const missingServers = ({ failures, tools }: LoadedMcp): string[] =>
  failures.flatMap(({ server, optional, needsLogin }) =>
    optional || needsLogin || tools.some(({ origin }) => origin.server === server) ? [] : server,
  );

const changesMemory = ({ name, parallel }: Tool): boolean => Boolean(builtinOf(name)?.memory) && !parallel;

async function builtIn(
  { bundle, store, shell, allowFetch }: Sources,
  knowledge?: Promise<Knowledge>,
): Promise<Tool[]> {
  const { builtinTools } = await import("../../tools/builtin/builtin.ts");
  const tools: Tool[] = await builtinTools({ allowFetch, shell, files: store.files, bundleKey: bundle.key });
  const skills = modelSkills(bundle);
  if (skills.length > 0) tools.push(skillTool(bundle, skills));
  if (knowledge) tools.push((await knowledge).tool);
  tools.push(...memoryTools(store.memories, bundle.key), askTool, todoTool);
  const subagents = callableSubagents(bundle);
  if (subagents.length > 0) tools.push(taskTool(subagents));
  const withheld = withheldTools(bundle);
  return tools.filter(({ name }) => builtinNames(bundle.tools).includes(name) && !withheld.includes(name));
}
