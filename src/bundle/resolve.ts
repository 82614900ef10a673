import type { Diagnostic } from "../wire/diagnostic.ts";
import { diagnostic } from "./diagnostics/codes.ts";
import { placeOfServer } from "./parts/mcp-config.ts";
import { defaultApproval } from "./parts/policies.ts";
import { parseUserMdSeed } from "./parts/user-md.ts";
import type { Bundle, Mode, Origin, ResolvedBundle } from "./types.ts";

const IDLE_TIMEOUT_MS = 5 * 60_000;

export interface ResolveOptions {
  /** Overrides the manifest's. */
  mode?: Mode;
  /** What stored data belongs to if the manifest has no `id`: for a copy, the real path of its source. */
  key?: string;
  origin?: Origin;
}

/** All of AGENTS.md is the system prompt. */
export const compileAgentsMd = (markdown: string | null): string => markdown?.trim() ?? "";

export function resolveBundle(bundle: Bundle, options: ResolveOptions = {}): ResolvedBundle {
  const { manifest, skills, subagents } = bundle;
  const { origin } = options;
  const mode = options.mode ?? manifest.mode;
  const source = options.key ?? bundle.path;
  const runsCode = mode !== "hosted";
  const servers = bundle.mcpConfig?.servers ?? [];
  return {
    root: bundle.path,
    source,
    ...(origin && { origin }),
    key: manifest.id ?? origin?.source ?? source,
    manifest,
    mode,
    systemPrompt: compileAgentsMd(bundle.agentsMd),
    ...(bundle.outputSchema && { outputSchema: bundle.outputSchema }),
    memorySeed: parseUserMdSeed(bundle.userMd),
    mcpServers: servers.filter(({ transport }) => runsCode || transport !== "stdio"),
    skills,
    tools: runsCode ? bundle.tools : [],
    hooks: runsCode ? bundle.hooks : [],
    env: runsCode ? [...new Set(manifest.env)] : [],
    commandHooks: runsCode ? bundle.commandHooks : [],
    commands: bundle.commands,
    ...(bundle.plugin && { plugin: bundle.plugin }),
    subagents,
    triggers: bundle.triggers,
    channels: bundle.channels,
    hasKnowledge: bundle.hasKnowledge,
    policies: {
      approval: bundle.approvalPolicy ?? {
        ...defaultApproval(),
        ...(bundle.plugin && { readsFreely: true }),
      },
      sandbox: {
        scope: manifest.sandbox,
        idleTimeout: IDLE_TIMEOUT_MS,
        network: false,
        ...bundle.sandboxPolicy,
      },
    },
    outwardLinks: bundle.outwardLinks,
    diagnostics: [...bundle.diagnostics, ...(runsCode ? [] : hostedDiagnostics(bundle))].sort(byPlace),
  };
}

function hostedDiagnostics({ mcpConfig, tools, hooks, commandHooks }: Bundle): Diagnostic[] {
  const stdio = mcpConfig?.servers.filter(({ transport }) => transport === "stdio") ?? [];
  const skipped = stdio.map(({ name }) =>
    diagnostic(
      "stdio-in-hosted",
      placeOfServer(mcpConfig, name),
      `the stdio server "${name}" is skipped in hosted mode`,
      "reach it over sse or streamable-http, or use local or lan mode",
    ),
  );
  const refused = [...new Set([...tools, ...hooks, ...commandHooks].map(({ file }) => file))].map((file) =>
    diagnostic(
      "code-in-hosted",
      { file },
      "hosted mode runs no code from the bundle",
      "move it to a remote MCP server, or use local or lan mode",
    ),
  );
  return [...skipped, ...refused];
}

function byPlace(a: Diagnostic, b: Diagnostic): number {
  if (a.file !== b.file) return a.file < b.file ? -1 : 1;
  return (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0);
}
