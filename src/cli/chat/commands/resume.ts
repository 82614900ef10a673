import { counted } from "../../../wire/text.ts";
import { oneLine, paragraph } from "../lines.ts";
import type { Command } from "./command.ts";

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

function ago(time: number): string {
  const age = Date.now() - time;
  const [unit, size] = UNITS.find(([, ms]) => age >= ms) ?? [];
  return unit && size ? `${counted(Math.floor(age / size), unit)} ago` : "just now";
}

export const resume: Command = {
  name: "resume",
  argumentHint: "[word or id]",
  description: "Go on with an earlier session in this folder",
  async run(chat, word) {
    const { agent, sessions, owner, screen } = chat;
    const isId = word.startsWith("ses_");
    const found = (await sessions.list(owner.user, isId ? undefined : agent.project)).filter(
      ({ id, title }) =>
        id !== owner.sessionId &&
        (isId ? id === word : title !== "" && title.toLowerCase().includes(word.toLowerCase())),
    );
    if (found.length === 0) {
      return screen.view.note(
        "info",
        `There is no other session ${word ? `with "${word}"` : "in this folder"}.`,
      );
    }
    const items = found.map(({ id, title, updatedAt }) => ({
      value: id,
      label: oneLine(title),
      description: ago(updatedAt),
    }));
    const chosen = isId ? word : await screen.pick(items);
    if (!chosen) return;
    screen.view.transcript.section(paragraph(`Resumed ${chosen}`, "bold"));
    await chat.resume(chosen);
  },
};
