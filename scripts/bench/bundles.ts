import { makeBundle, scratch } from "../../test/support/ab.ts";

const STEP = "Read the change, run its tests, and report what you find with the file and the line.\n";

/** Each skill is 2 KB. */
function skillFiles(count: number): Record<string, string> {
  const skill = (name: string): [string, string] => [
    `skills/${name}/SKILL.md`,
    `---\nname: ${name}\ndescription: Handles the jobs of ${name}. Use it when one comes up.\n---\n\n# Steps\n\n${STEP.repeat(22)}`,
  ];
  return Object.fromEntries(Array.from({ length: count }, (_, index) => skill(`skill-${index}`)));
}

export function benchBundle(skills = 10, files: Record<string, unknown> = {}): string {
  return makeBundle({
    "chainless-agent.toml": 'id = "bench"\nname = "Bench"\ndefaultModel = "claude-sonnet-4-6"\n',
    "AGENTS.md": `# Reviewer\n\n${STEP.repeat(10)}`,
    "USER.md": "## Preferences\n\nShort answers.\n\n## Conventions\n\nConventional Commits.\n",
    "policies/approval.json": { policy: "trusted" },
    ...skillFiles(skills),
    ...files,
  });
}

export function benchPlugin(skills: number): string {
  const manifest = { name: "bench", version: "1.0.0", description: "Reviews", author: { name: "Bench" } };
  return scratch({ ".claude-plugin/plugin.json": manifest, ...skillFiles(skills) });
}
