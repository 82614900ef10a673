import { footprint } from "../../bundle/footprint.ts";
import { redactBundle, whereFrom } from "../../bundle/open.ts";
import { serverLabel } from "../../bundle/parts/mcp-server.ts";
import { builtinNames } from "../../bundle/tool-names.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { clip, counted } from "../../wire/text.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../bundle.ts";
import { command } from "../command.ts";
import { capabilityLine } from "../consent.ts";
import { painter, print, printJson } from "../output.ts";
import { POLICY_FLAGS } from "../settings/settings.ts";
import { cellOf, padded } from "../table.ts";

const SUMMARY_LENGTH = 72;

type Row = [label: string, text: string | null | undefined];

export default command({
  name: "inspect",
  description: "Show what the agent gets, and what the bundle runs, reaches and reads",
  flags: {
    ...DIR_FLAGS,
    json: { type: "boolean", description: "Print {bundle, resolved}" },
    mode: POLICY_FLAGS.mode,
  },
  async run(flags) {
    const shown = redactBundle(await requireBundle(bundlePath(flags), { mode: flags.mode }));
    if (flags.json) printJson(shown);
    else print(describe(shown.resolved));
  },
});

function describe(resolved: ResolvedBundle): string {
  const { manifest, systemPrompt, memorySeed, skills, subagents, tools, mcpServers, policies } = resolved;
  const { effort, temperature, maxOutputTokens, outputSchema } = manifest;
  const { approval, sandbox } = policies;
  const capabilities = footprint(resolved).map(capabilityLine);
  const sections: Record<string, string[]> = {
    [`${manifest.name ?? manifest.id ?? "Unnamed bundle"} ${manifest.version}`]: table([
      ["about", manifest.description],
      ["id", manifest.id],
      ["source", whereFrom(resolved)],
      ["pinned", resolved.origin?.pinned],
      ["mode", resolved.mode],
      ["model", manifest.defaultModel ?? "none; --model or your key decides"],
      ["fallback", manifest.fallbackModels?.join(", ")],
      ["settings", listed({ effort, temperature, maxOutputTokens })],
      ["limits", listed({ ...manifest.limits })],
      [
        "answer",
        outputSchema &&
          `JSON that fits ${typeof outputSchema === "string" ? outputSchema : "the manifest's schema"}`,
      ],
      ["prompt", systemPrompt ? `${counted(systemPrompt.length, "character")} from AGENTS.md` : "none"],
    ]),
    Memories: table(memorySeed.map(({ heading, content }) => [heading, summarize(content)])),
    Skills: table(skills.map(({ name, description }) => [name, summarize(description)])),
    Commands: table(resolved.commands.map(({ name, description }) => [`/${name}`, summarize(description)])),
    Subagents: table(subagents.map(({ name, description }) => [name, summarize(description)])),
    Triggers: table(
      resolved.triggers.map(({ name, kind, description, prompt }) => [
        name,
        `${kind}: ${summarize(description ?? prompt)}`,
      ]),
    ),
    Channels: table(
      resolved.channels.map(({ name, platform, allow }) => [
        name,
        `${platform}, for ${["members", ...allow].join(", ")}`,
      ]),
    ),
    Tools: table([
      ["built in", (manifest.tools ?? builtinNames(tools)).join(", ")],
      ["its own", tools.map(({ name }) => name).join(", ")],
      ["MCP", mcpServers.map(serverLabel).join(", ")],
    ]),
    Approval: table(Object.entries(approval).map(([key, value]) => [key, [value].flat().join(", ")])),
    Sandbox: table(Object.entries(sandbox).map(([key, value]) => [key, [value].flat().join(", ")])),
    "When it runs, it": capabilities.length > 0 ? capabilities : ["  starts no code and reaches no server"],
  };
  const paint = painter(1);
  return Object.entries(sections)
    .filter(([, lines]) => lines.length > 0)
    .map(([title, lines]) => [paint("bold", cellOf(title)), ...lines].join("\n"))
    .join("\n\n");
}

const listed = (values: Record<string, string | number | undefined>): string =>
  Object.entries(values)
    .flatMap(([key, value]) => (value === undefined ? [] : `${key} ${value}`))
    .join(", ");

const summarize = (text: string): string => clip(cellOf(text), SUMMARY_LENGTH) || "-";

/** Rows without text are left out. */
function table(rows: Row[]): string[] {
  const shown = rows.flatMap(([label, text]) => (text ? { label: cellOf(label), text: cellOf(text) } : []));
  const width = shown.reduce((widest, { label }) => Math.max(widest, Bun.stringWidth(label)), 8);
  return shown.map(({ label, text }) => `  ${padded(label, width)} ${text}`);
}
