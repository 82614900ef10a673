// The bundle and the model with which the release wrote the stores.
import { png } from "../support/images.ts";

const tool = (risk, result) =>
  `export default { description: "A tool", risk: "${risk}", input: { type: "object" }, run: () => (${result}) };`;

export const FILES = {
  "USER.md": "## Habits\n\nGreen tea in the morning.\n",
  "policies/approval.json": { policy: "trusted", ask: ["remember"] },
  "tools/stamp.ts": tool("high", '"Stamped."'),
  "tools/picture.ts": tool("low", JSON.stringify({ content: [png(2000, 2000)] })),
  "tools/report.ts": tool("low", '"A line of the report.\\n".repeat(220)'),
};

export function reply({ system, last }) {
  if (system.startsWith("Summarise")) return "They looked at reports.";
  if (last.role === "tool") return { text: "Done.", reasoning: "That worked." };
  if (last.text.endsWith("fail")) return { status: 400, error: "no credit" };
  const [, tool] = /call (\w+)$/.exec(last.text) ?? [];
  return tool ? { calls: [{ tool, args: { content: "Ann likes 龙井." } }] } : "An answer.";
}
