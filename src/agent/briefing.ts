// Tells the model its date, folder, project, mode, memories and schema. Providers cache a request by its start, and some sign reasoning
// over it, so what has been told stays as it was told, and news arrives as a later message.
import type { Memory } from "../store/types.ts";
import { type Message, textContent } from "../wire/content.ts";
import type { Briefing } from "../wire/events.ts";
import { estimateTokens } from "../wire/text.ts";
import type { TurnContext } from "./context.ts";
import { memorySection } from "./memories.ts";
import { PLAN_RULES } from "./pipeline/plan.ts";

export interface Briefed {
  /** The session's own block of the system prompt. It comes last, so that the rest is cached for all. */
  system: string;
  /** The conversation with the later briefings in their places. */
  weave(messages: Message[]): Message[];
  tokens: number;
}

function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Logs what is new since the last briefing, and gives all of them as text. */
export async function brief(turn: TurnContext): Promise<Briefed> {
  const { agent, owner, workspace, conversation, options } = turn;
  const { memories, hasMore } = options.subagent ? { memories: [] } : await agent.memories.choose(owner);
  const told = conversation.briefings;
  const toldIds = new Set(told.flatMap((briefing) => briefing.memories));
  /** `unsaid` is what the model takes for granted. It is told only to take back something else. */
  function ifNew<Key extends keyof Briefing>(
    key: Key,
    value: Briefing[Key],
    unsaid?: Briefing[Key],
  ): Briefing[Key] | undefined {
    const last = told.findLast((briefing) => briefing[key] !== undefined)?.[key] ?? unsaid;
    return last === value ? undefined : value;
  }
  const facts = {
    date: ifNew("date", today()),
    // A private folder's path is of no use to the model, and would set each session's prompt apart.
    folder: ifNew("folder", workspace.root === agent.project ? workspace.root : ""),
    schema: ifNew("schema", JSON.stringify(options.outputSchema) ?? "", ""),
    project: ifNew("project", (await agent.projectInstructions(workspace)).text, ""),
    readOnly: ifNew("readOnly", options.readOnly ?? false, false),
  };
  const untold = memories.map(({ id }) => id).filter((id) => !toldIds.has(id));
  if (untold.length > 0 || Object.values(facts).some((fact) => fact !== undefined)) {
    turn.emit({ type: "context.briefed", ...facts, memories: untold, hasMore });
  }

  // Newer memories may have pushed out some that were told. Only a forgotten one may go.
  for (const { id } of memories) toldIds.delete(id);
  const older = toldIds.size > 0 ? await agent.memories.get(owner, [...toldIds]) : [];
  return render(turn, new Map([...memories, ...older].map((memory) => [memory.id, memory])));
}

function schemaSection(schema?: string): string {
  if (schema === "") return "Your answers no longer have to be JSON.";
  if (!schema) return "";
  return `A program reads your final answer. It must be JSON alone, with no code fence, that fits this JSON Schema:\n${schema}`;
}

function projectSection(project?: string): string {
  if (project === "") return "The project's instructions no longer apply.";
  if (!project) return "";
  return `# The project's instructions\n\nThese replace any earlier version, and of two files the later one wins. A subfolder may have an AGENTS.md of its own: read it before you work there.\n\n${project}`;
}

function planSection(readOnly?: boolean): string {
  if (readOnly === undefined) return "";
  return readOnly
    ? `Plan mode is on: look into the task and propose a plan, but change nothing. ${PLAN_RULES}`
    : "Plan mode is off: you may make changes.";
}

function render({ conversation, options }: TurnContext, byId: Map<string, Memory>): Briefed {
  function textOf(
    { date, folder, schema, project, readOnly, memories, hasMore }: Briefing,
    heading?: string,
    instructions = "",
  ): string {
    const shown = { memories: memories.flatMap((id) => byId.get(id) ?? []), hasMore };
    const surroundings = [
      date && `Today is ${date}.`,
      folder === "" && "Relative paths start in your workspace, a private folder.",
      folder && `Your workspace, where relative paths start, is ${folder}`,
    ];
    const parts = [
      memorySection(shown, heading),
      instructions,
      projectSection(project),
      surroundings.filter(Boolean).join(" "),
      planSection(readOnly),
      schemaSection(schema),
    ];
    return parts.filter(Boolean).join("\n\n");
  }

  const [first, ...rest] = conversation.briefings;
  const system = first ? textOf(first, undefined, options.instructions) : "";
  const later = rest
    .map((briefing) => ({ at: briefing.at, text: textOf(briefing, "What you have remembered since") }))
    .filter(({ text }) => text)
    .map(({ at, text }) => ({ at, text: `<update from="the system">\n${text}\n</update>` }));
  return {
    system,
    tokens: estimateTokens(system + later.map(({ text }) => text).join("")),
    weave: (messages) =>
      later.reduceRight(
        (woven, { at, text }) => woven.toSpliced(at, 0, { role: "user", content: textContent(text) }),
        messages,
      ),
  };
}
