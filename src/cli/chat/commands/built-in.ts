// The chat's own commands. A new one is a new row.
import { Failure } from "../../../wire/failure.ts";
import { didYouMean } from "../../../wire/text.ts";
import { paragraph, table } from "../lines.ts";
import type { ChatControls, Command } from "./command.ts";
import { cost } from "./cost.ts";
import { model, plan } from "./modes.ts";
import { resume } from "./resume.ts";
import { bundleCommands } from "./templates.ts";
import { UNDO_COMMANDS } from "./undo.ts";

const MAX_LISTED = 200;

const KEYS: [string, string][] = [
  ["Enter", "Send; during a turn, steer it at its next step"],
  ["@path", "Attach a file or an image"],
  ["!command", "Run a command, and let the agent see its output"],
  ["Ctrl-J, Shift-Enter", "Start a new line"],
  ["Up, Down", "Go through earlier messages"],
  ["Tab", "Complete a command or a path"],
  ["Ctrl-C, Esc", "Stop the turn"],
  ["Ctrl-Z", "Suspend; fg comes back"],
  ["Ctrl-D", "Exit"],
];

const rowOf = ({ name, argumentHint = "", description }: Command): [string, string] => [
  `/${name} ${argumentHint}`,
  description,
];

function list({ screen }: ChatControls, title: string, rows: [string, string][], filter = ""): void {
  const found = rows.filter((row) => row.join(" ").toLowerCase().includes(filter.toLowerCase()));
  const { transcript } = screen.view;
  if (found.length === 0) {
    screen.view.note("info", `${title}: none${filter && ` with "${filter}"`}.`);
    return;
  }
  transcript.section(paragraph(title, "bold"), table(found.slice(0, MAX_LISTED)));
  if (found.length > MAX_LISTED) {
    transcript.add(paragraph("There are more. Add a word to the command to search them.", "dim", "  "));
  }
}

export const BUILT_IN: Command[] = [
  {
    name: "help",
    description: "List the commands and keys",
    run(chat) {
      list(chat, "Commands", BUILT_IN.map(rowOf));
      if (chat.serverPrompts.length > 0) list(chat, "MCP prompts", chat.serverPrompts.map(rowOf));
      list(chat, "Keys", KEYS);
    },
  },
  {
    name: "skills",
    argumentHint: "[word]",
    description: "List the skills and commands; /NAME runs one",
    run: (chat, word) => list(chat, "Skills", bundleCommands(chat.agent.bundle, BUILT_IN).map(rowOf), word),
  },
  {
    name: "tools",
    argumentHint: "[word]",
    description: "List the tools",
    async run(chat, word) {
      const { tools, problems } = await chat.toolbox();
      const rows = [...tools.values()].map(({ name, description }): [string, string] => [name, description]);
      list(chat, "Tools", rows, word);
      for (const problem of problems) chat.screen.view.note("warn", problem);
    },
  },
  {
    name: "memory",
    argumentHint: "[words]",
    description: "List or search what the agent remembers",
    async run(chat, query) {
      const { agent, owner, runtime } = chat;
      // Plants the seeds, if no turn has yet.
      await agent.memories.choose(owner);
      const viewer = { ...owner, bundle: agent.bundle.key };
      const { memories } = runtime.store;
      const limit = MAX_LISTED + 1;
      const found = await (query ? memories.search(viewer, query, limit) : memories.list(viewer, limit));
      list(
        chat,
        "Memories",
        found.map(({ heading, scope, content }) => [heading ?? scope, content]),
      );
    },
  },
  {
    name: "compact",
    description: "Summarise the conversation, to free context",
    run: (chat) => chat.compact(),
  },
  ...UNDO_COMMANDS,
  plan,
  model,
  cost,
  resume,
  { name: "new", description: "Start a new conversation", run: (chat) => chat.startAfresh() },
  { name: "exit", description: "Leave the chat", run: (chat) => chat.exit() },
];

/** A line that starts with a path, such as /etc/hosts, is a message. */
export function parseCommand(line: string): { name: string; args: string } | undefined {
  const [, name, args = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(line) ?? [];
  return name ? { name, args } : undefined;
}

/** One that starts with a Markdown image is a message. */
export const isShellLine = (line: string): boolean => /^!(?!\[\S)/.test(line);

export function unknownCommand(name: string, known: Command[]): Failure {
  const names = known.map((command) => `/${command.name}`);
  const hint = didYouMean(`/${name}`, names) ?? "/help lists the commands.";
  return new Failure("USAGE", `there is no command /${name}`, { hint });
}
