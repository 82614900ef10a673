// What the chat says about itself: at the top, and under the editor.

import { homedir } from "node:os";
import { basename } from "node:path";
import type { Agent } from "../../agent/agent.ts";
import { isWithin } from "../../bundle/files.ts";
import { counted } from "../../wire/text.ts";
import type { ChatControls } from "./commands/command.ts";
import { type Block, oneLine, paragraph } from "./lines.ts";

export function banner({ bundle, policy }: Agent, folder: string): Block {
  const { manifest, skills, mcpServers, source } = bundle;
  const place = isWithin(homedir(), folder) ? `~${folder.slice(homedir().length)}` : folder;
  const facts = [
    place,
    `${policy.effective.policy} approval`,
    skills.length > 0 && counted(skills.length, "skill"),
    mcpServers.length > 0 && counted(mcpServers.length, "MCP server"),
    "/help",
  ];
  const blocks = [
    paragraph(oneLine(manifest.name ?? manifest.id ?? basename(source)), "bold"),
    ...(manifest.description ? [paragraph(oneLine(manifest.description))] : []),
    paragraph(facts.filter(Boolean).join(" · "), "dim"),
  ];
  return (width) => blocks.flatMap((block) => block(width));
}

export function short(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1_000_000).toFixed(1)}M`;
}

export function footer({ agent, screen, isPlanning }: ChatControls, isStarting: boolean): string {
  const { usage, contextTokens } = screen.view;
  const { id, contextWindow } = agent.model();
  const facts = [
    isPlanning && "plan mode",
    oneLine(basename(id)),
    usage.inputTokens > 0 && `${short(usage.inputTokens)} in, ${short(usage.outputTokens)} out`,
    contextTokens > 0 && `${Math.ceil((100 * contextTokens) / contextWindow())}% of context`,
    isStarting && "starting servers…",
  ];
  return facts.filter(Boolean).join(" · ");
}
