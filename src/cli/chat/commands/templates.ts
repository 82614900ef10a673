// The bundle's commands and skills, and MCP prompts. The message is the line as it was typed, then what it stands for.

import { qualified, typedName, userCommands } from "../../../bundle/parts/commands.ts";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import type { Lists, McpScope } from "../../../mcp/types.ts";
import { blockContent, withoutBlanks } from "../../../tools/mcp/content.ts";
import type { McpTools } from "../../../tools/mcp/tools.ts";
import { usageError } from "../../flags.ts";
import { oneLine } from "../lines.ts";
import type { Command } from "./command.ts";

type Prompt = Lists["prompts"][number];

const commandName = (name: string): string => oneLine(name).replace(/[ /]/g, "-");

/** The turn fills these in, so only the line is sent. */
export function bundleCommands(bundle: ResolvedBundle, taken: Command[]): Command[] {
  return userCommands(bundle).map(({ name, description, argumentHint }) => ({
    name: oneLine(taken.some((each) => each.name === name) ? qualified(bundle, name) : typedName(name)),
    description: oneLine(description),
    argumentHint: argumentHint && oneLine(argumentHint),
    run: (chat, _args, line) => chat.send(line),
  }));
}

export async function promptCommands(servers: McpTools, server: string, scope: McpScope): Promise<Command[]> {
  const prompts = await servers.use(server, scope, (connection) => connection.list("prompts"));
  return prompts.map((prompt) => ({
    name: commandName(`${server}:${prompt.name}`),
    description: oneLine(prompt.description ?? prompt.title ?? ""),
    argumentHint: oneLine(usageOf(prompt)),
    async run(chat, args, line) {
      const params = { name: prompt.name, arguments: promptArguments(prompt, args) };
      const { messages } = await servers.use(server, scope, (connection) =>
        connection.request("prompts/get", params, { signal: chat.signal }),
      );
      await chat.send(line, withoutBlanks(messages.flatMap(({ content }) => blockContent(content))));
    },
  }));
}

function usageOf({ arguments: parameters = [] }: Prompt): string {
  return parameters.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" ");
}

/** Words fill the parameters in order, and the last takes the rest of the line. Quotes keep words together. */
function promptArguments(prompt: Prompt, args: string): Record<string, string> {
  const parameters = prompt.arguments ?? [];
  const values = new Map<string, string>();
  let rest = args.trim();
  for (const [at, { name, required }] of parameters.entries()) {
    const next = at === parameters.length - 1 ? /^(?:"([^"]*)"|(.+))$/s : /^(?:"([^"]*)"|(\S+))\s*/;
    const [taken = "", quoted, bare] = next.exec(rest) ?? [];
    if (!taken && required) throw usageError(`"${name}" is missing`, `The arguments are ${usageOf(prompt)}`);
    if (taken) values.set(name, quoted ?? bare ?? "");
    rest = rest.slice(taken.length);
  }
  return Object.fromEntries(values);
}
