// An epoch as the Workbench shows it.

import { dirname, join } from "node:path";
import { specText } from "../../agent/toolbox/catalogue.ts";
import { MIB } from "../../bundle/limits.ts";
import { userCommands } from "../../bundle/parts/commands.ts";
import { readSkill } from "../../bundle/parts/skills.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import type { Model } from "../../models/model.ts";
import type {
  BundleView,
  ContextPart,
  ContextReply,
  SkillFileReply,
  SkillReply,
  SkillView,
} from "../../wire/dev/project.ts";
import { describeError } from "../../wire/failure.ts";
import { estimateTokens } from "../../wire/text.ts";
import { DevError } from "../error.ts";
import type { Epoch } from "./epoch.ts";

const MAX_SHOWN_BYTES = MIB;

function modelOf({ agent }: Epoch): { model?: Model; problem?: string } {
  try {
    return { model: agent.model() };
  } catch (error) {
    return { problem: describeError(error) };
  }
}

function skillViews(bundle: ResolvedBundle): SkillView[] {
  return userCommands(bundle).map((each) => ({
    modelInvocable: false,
    ...each,
    ...(bundle.commands.includes(each) && { isCommand: true }),
  }));
}

export function bundleView(epoch: Epoch): BundleView {
  const { manifest, mode, policies, ...bundle } = epoch.bundle;
  const { model, problem } = modelOf(epoch);
  return {
    epochId: epoch.id,
    projectRoot: epoch.runtime.source,
    manifest,
    mode,
    model: { id: model?.id, problem },
    instructions: bundle.systemPrompt,
    memorySeed: bundle.memorySeed,
    skills: skillViews(epoch.bundle),
    servers: bundle.mcpServers.map(({ name, transport, optional }) => ({ name, transport, optional })),
    policy: {
      ...epoch.agent.policy.effective,
      declared: policies.approval.policy,
      sandbox: policies.sandbox,
    },
  };
}

export function skillView({ bundle, snapshot }: Epoch, name: string): SkillReply {
  const skill = skillViews(bundle).find((candidate) => candidate.name === name);
  if (!skill) throw new DevError("skillUnknown", `The bundle has no skill "${name}".`);
  const folder = `${dirname(skill.file)}/`;
  const others = [...snapshot.files.keys()].filter(
    (file) => !skill.isCommand && file.startsWith(folder) && file !== skill.file,
  );
  const files = others.map((file) => file.slice(folder.length));
  return { skill: { ...skill, markdown: readSkill(bundle.root, skill), files } };
}

export async function skillFileView(epoch: Epoch, name: string, path: string): Promise<SkillFileReply> {
  const { skill } = skillView(epoch, name);
  if (!skill.files.includes(path))
    throw new DevError("skillUnknown", `The skill "${name}" has no file "${path}".`);
  const file = Bun.file(join(epoch.bundle.root, dirname(skill.file), path));
  const text = file.size <= MAX_SHOWN_BYTES ? await file.text() : undefined;
  return { file: { size: file.size, text: text?.includes("\0") ? undefined : text } };
}

/** Measures what a first turn would be sent. */
export async function contextView(epoch: Epoch): Promise<ContextReply> {
  const { agent, scope } = epoch;
  const [toolbox, memory] = await Promise.all([
    agent.toolbox(scope, scope.workspace),
    agent.memories.section(scope),
  ]);
  const byServer = Map.groupBy(
    toolbox.offered,
    ({ name }) => toolbox.tools.get(name)?.origin.server ?? "builtin",
  );
  const part = (kind: ContextPart["kind"], label: string, text: string): ContextPart => ({
    kind,
    label,
    tokens: estimateTokens(text),
  });
  const parts = [
    part("instructions", "AGENTS.md", toolbox.sections.instructions),
    part("instructions", "MCP servers' notes", toolbox.sections.servers),
    part("skills", "Skill catalogue", toolbox.sections.skills),
    part("memory", "Memories", memory),
    ...[...byServer].map(([server, tools]) => part("tools", server, tools.map(specText).join(""))),
  ];
  const window = modelOf(epoch).model?.contextWindow();
  return { context: { parts: parts.filter(({ tokens }) => tokens > 0), window } };
}
