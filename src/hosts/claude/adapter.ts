import type { Adapter } from "../adapter.ts";
import { hasHook } from "../plugin/gaps.ts";
import { hookFiles, manifest, mcpServers, ROOT } from "../plugin/layout.ts";
import { ruleFor } from "../plugin/plugin.ts";
import { CLAUDE } from "./host.ts";
import { CLAUDE_LAUNCH, SYSTEM_PROMPT_FILE } from "./launch.ts";
import { claudeTools, subagentFiles } from "./subagents.ts";

export const CLAUDE_ADAPTER: Adapter = {
  files(plan) {
    const { bundle, plugin } = plan;
    const { name, description, author } = manifest(plan);
    return {
      ".claude-plugin/plugin.json": manifest(plan),
      ".claude-plugin/marketplace.json": {
        name,
        description,
        owner: author,
        plugins: [{ name, description, source: "./" }],
      },
      ".mcp.json": { mcpServers: mcpServers(plan, ROOT) },
      ...hookFiles(CLAUDE, plan, plugin.attachment ? "" : bundle.systemPrompt),
      ...(plugin.attachment && { [SYSTEM_PROMPT_FILE]: bundle.systemPrompt }),
      ...subagentFiles(bundle, plugin),
    };
  },
  entries: [".claude-plugin", ".mcp.json", "agents", "hooks", "instructions"],
  gaps: [
    (bundle, plugin) => {
      const patterns = bundle.subagents.flatMap(({ tools = [] }) => tools);
      const lost = patterns.filter((pattern) => claudeTools(pattern, bundle, plugin).length === 0);
      return lost.length > 0 && `Subagents go without what Claude Code has no name for: ${lost.join(", ")}`;
    },
    (_, plugin) =>
      !plugin.attachment &&
      ruleFor(plugin, ["read", "write", "edit"]) !== undefined &&
      "A plugin cannot set up Claude Code's sandbox, so rules on paths do not reach what a command opens.",
    (_, plugin) =>
      hasHook(plugin, "tool/after") &&
      "Claude Code cannot withhold the output of a call that failed, so there a deny by tool/after ends the turn.",
  ],
  installSteps: (name, dir) => [
    `    claude plugin marketplace add ${dir}`,
    `    claude plugin install ${name}@${name}`,
    "",
    `Or for one session: claude --plugin-dir ${dir}`,
  ],
  skillPaths: { plugin: ROOT, skill: "${CLAUDE_SKILL_DIR}" },
  launcher: CLAUDE_LAUNCH,
};
