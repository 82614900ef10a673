// Commands that change how the next turns run.
import { short } from "../status.ts";
import type { Command } from "./command.ts";

export const plan: Command = {
  name: "plan",
  argumentHint: "[task]",
  description: "Enter or leave the read-only plan mode",
  async run(chat, task) {
    const wasPlanning = chat.isPlanning;
    chat.isPlanning = Boolean(task) || !wasPlanning;
    if (chat.isPlanning !== wasPlanning) {
      const on = "Plan mode: the agent can read, but change nothing. /plan leaves it.";
      chat.screen.view.note("info", wasPlanning ? "Plan mode is off." : on);
    }
    if (task) await chat.send(task);
  },
};

export const model: Command = {
  name: "model",
  argumentHint: "[provider/model]",
  description: "Show the model, or switch to another",
  run({ agent, screen }, name) {
    if (name) agent.useModel(name);
    const { id, contextWindow } = agent.model();
    const facts = `${id}, with a context of ${short(contextWindow())} tokens.`;
    screen.view.note("info", name ? `Switched to ${facts}` : `${facts}\nTo switch: /model provider/model`);
  },
};
