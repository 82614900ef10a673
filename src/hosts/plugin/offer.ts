// What one of a plugin's MCP servers has to offer.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { withCommandHooks } from "../../agent/command-hooks/hooks.ts";
import { promptMemories } from "../../agent/memories.ts";
import { createHooks, type Hooks } from "../../agent/pipeline/hooks.ts";
import { afterHook, type Gate } from "../../agent/pipeline/pipeline.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { type CodeRunner, createCodeRunner } from "../../code/runner.ts";
import { createMcpPool } from "../../mcp/pool.ts";
import type { Workspaces } from "../../sandbox/types.ts";
import { createWorkspaces } from "../../sandbox/workspaces.ts";
import { credentialsIn, openStore } from "../../store/open.ts";
import { OPERATOR } from "../../store/types.ts";
import type { Environment } from "../../system/environment.ts";
import { newId } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { memoryTools } from "../../tools/builtin/memory.ts";
import { bundleTools } from "../../tools/bundle.ts";
import { legalNames } from "../../tools/mcp/names.ts";
import { createMcpTools } from "../../tools/mcp/tools.ts";
import type { Assessment, Tool, ToolContext } from "../../tools/tool.ts";
import { type ToolResult, textOf } from "../../wire/content.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { Log } from "../../wire/log.ts";
import { FAILURE_EVENT } from "../hooks/turn-stop.ts";
import { hostOf, readRequest } from "../hosts.ts";
import { OWN_SERVER, type Plugin, policyOf, serverKey } from "./plugin.ts";
import { writeRoster } from "./roster.ts";

const MAX_TOOL_NAME = 64;

export interface OfferOptions {
  plugin: Plugin;
  bundle: ResolvedBundle;
  /** The bundle's name for it. */
  server: string;
  home: string;
  store?: string;
  env: Environment;
  allowEnv: string[];
  log: Log;
}

export interface Offer {
  name: string;
  instructions: string;
  /** By the name that the host is given. */
  tools: Map<string, { tool: Tool; assessment: Assessment }>;
  gate: Gate;
  /** Runs the hooks after a call that failed, where the host has no event for that. */
  afterFailure?(tool: Tool, input: Fields, result: ToolResult, context: ToolContext): Promise<ToolResult>;
  /** For a call in the host's session and folder, where the request's `_meta` names them. */
  context(meta?: Fields): ToolContext;
  close(): Promise<void>;
}

interface Source {
  tools: Tool[];
  instructions: string[];
  close(): Promise<void>;
}

async function ownSource(options: OfferOptions, runner: CodeRunner, context: ToolContext): Promise<Source> {
  const { plugin, bundle, home, env, log } = options;
  const opening = openStore({ url: options.store, home, secretKey: env.AB_SECRET_KEY });
  const [store, own] = await Promise.all([
    opening,
    bundleTools(bundle, runner, {
      credentials: async () => (await opening).credentials,
      values: async () => (await opening).values,
    }),
  ]);
  // A portable plugin has no hook to bring these.
  const instructions = hostOf(plugin.target)
    ? []
    : [bundle.systemPrompt, await promptMemories(bundle, store.memories, log).section(context)];
  const knowledge = bundle.hasKnowledge
    ? (await import("../../tools/builtin/knowledge/knowledge.ts")).createKnowledge(options)
    : undefined;
  const carried = [...memoryTools(store.memories, bundle.key), ...(knowledge ? [knowledge.tool] : [])];
  return {
    tools: [...own, ...carried.filter(({ name }) => !own.some((tool) => tool.name === name))],
    instructions,
    async close() {
      await Promise.all([store.close(), knowledge?.close()]);
    },
  };
}

async function serverSource(options: OfferOptions, context: ToolContext): Promise<Source> {
  const { plugin, bundle, server, env, allowEnv, home, log } = options;
  const mcpServers = bundle.mcpServers.filter(({ name }) => name === server);
  if (mcpServers.length === 0) throw new Failure("MCP_UNKNOWN", `the bundle has no MCP server "${server}"`);
  const credentials = credentialsIn({ url: options.store, home, secretKey: env.AB_SECRET_KEY });
  const pool = createMcpPool({
    env,
    allowEnv,
    home,
    credentials,
    log,
    sourceRoot: plugin.attachment?.sourceRoot,
  });
  const { tools, instructions, failures } = await createMcpTools(pool, { ...bundle, mcpServers }).load(
    context,
  );
  if (failures[0]) throw new Failure("MCP_FAILED", failures[0].message);
  return { tools, instructions: instructions.map(({ text }) => text), close: () => pool.close() };
}

/** The name that each tool is offered under: one that the host will not alter, so that the roster finds it again. */
function offeredNames({ plugin, server }: OfferOptions, tools: Tool[]): Map<string, string> {
  const host = hostOf(plugin.target);
  const names = tools.map(({ origin }) => origin.name);
  if (!host) return new Map(names.map((name) => [name, name]));
  const key = serverKey(plugin, server);
  const room = MAX_TOOL_NAME - (host.countsPrefix ? host.mcpPrefix(plugin.name, key).length : 0);
  return new Map(
    [...legalNames(names, room, host.mcpName)].map(([name, legal]) => [name, host.mcpName(legal)]),
  );
}

/** A server that starts in the plugin's folder learns of the project only with a call. Until then it has an empty one. */
function firstFolder({ plugin, home }: OfferOptions): string {
  if (plugin.attachment) return plugin.attachment.project;
  if (hostOf(plugin.target)?.startsInProject) return process.cwd();
  const folder = join(home, "hosts", "workspace");
  makePrivateFolder(folder);
  return folder;
}

function failureHooks(options: OfferOptions, own: Hooks): Offer["afterFailure"] {
  const host = hostOf(options.plugin.target);
  const hooks = withCommandHooks(own, options);
  if (!host || host.events[FAILURE_EVENT] || !hooks.has("tool/after")) return undefined;
  return async (tool, toolInput, result, { sessionId, workspace, signal }) => {
    const event = { sessionId, cwd: workspace.enter(), host: host.name, toolName: tool.name, toolInput };
    const toolResponse = textOf(result.content);
    const after = await hooks.run("tool/after", { ...event, toolResponse }, { signal, hasFailed: true });
    return afterHook(result, after);
  };
}

export async function openOffer(options: OfferOptions): Promise<Offer> {
  const { plugin, bundle, server, home, env, allowEnv, log } = options;
  const policy = policyOf(plugin);
  const runner = createCodeRunner({ root: bundle.root, declared: bundle.env, env, allowEnv, log });
  const hooks = createHooks(bundle, runner, log);
  const folders = new Map<string, Workspaces>();
  const session = newId("ses");

  function context(meta: Fields = {}): ToolContext {
    const { sessionId = session, cwd = firstFolder(options) } = readRequest(meta, env);
    const project = cwd.startsWith("file:") ? fileURLToPath(cwd) : cwd;
    const owner = { user: OPERATOR, sessionId };
    const workspaces = folders.get(project) ?? createWorkspaces({ bundle, home, project, env, log });
    folders.set(project, workspaces);
    const idle = { signal: new AbortController().signal, progress() {}, ask: async () => undefined };
    return { ...owner, ...idle, callId: "", workspace: workspaces.open(owner) };
  }

  const first = context();
  const source = await (server === OWN_SERVER
    ? ownSource(options, runner, first)
    : serverSource(options, first));
  const allowed = source.tools.filter(({ name }) => !policy.forbids(name) && !plugin.withheld.includes(name));
  const names = offeredNames(options, allowed);
  const tools: Offer["tools"] = new Map();
  for (const tool of allowed) {
    tools.set(names.get(tool.origin.name) ?? tool.name, { tool, assessment: await tool.assess({}, first) });
  }
  const roster = [...tools].map(([offered, { tool, assessment }]) => ({
    offered,
    name: tool.name,
    assessment,
  }));
  writeRoster(plugin, server, home, roster);

  // A host has run the hooks and asked already. Another client does neither for us.
  const unhosted: Partial<Gate> = { hooks, approve: async () => "unattended" };
  return {
    name: server === OWN_SERVER ? plugin.name : server,
    instructions: source.instructions.filter(Boolean).join("\n\n"),
    tools,
    gate: { policy, ...(!hostOf(plugin.target) && unhosted) },
    afterFailure: failureHooks(options, hooks),
    context,
    async close() {
      await Promise.all([source, runner, ...folders.values()].map((part) => part.close()));
    },
  };
}
