// /undo, /redo, /rewind and /diff. What does the work is loaded when one is first used.
import type { ChatControls, Command } from "./command.ts";

type Name = "undo" | "redo" | "rewind" | "diff";

const run = (name: Name) => async (chat: ChatControls, args: string) =>
  (await import("../rewind/commands.ts"))[name](chat, args);

export const UNDO_COMMANDS: Command[] = [
  {
    name: "diff",
    argumentHint: "[N]",
    description: "Show the agent's changes, or its last N turns'",
    run: run("diff"),
  },
  { name: "undo", description: "Take back the last turn and its changes to files", run: run("undo") },
  { name: "redo", description: "Take back the last /undo or /rewind", run: run("redo") },
  {
    name: "rewind",
    argumentHint: "[N]",
    description: "Go back to before a message, with the files",
    run: run("rewind"),
  },
];
