import { didYouMean } from "../wire/text.ts";
import { BUILTIN_NAMES, builtinOf } from "../wire/tools/builtin-tools.ts";
import type { Kind, Place } from "./diagnostics/codes.ts";
import type { Reader } from "./read/reader.ts";
import type { McpServer, ResolvedBundle, ToolFile } from "./types.ts";

/** The built-in tools whose names the bundle's own have not taken. */
export const builtinNames = (own: ToolFile[]): string[] =>
  BUILTIN_NAMES.filter((name) => !own.some((tool) => tool.name === name));

/** Those of them that the manifest leaves out. */
export const withheldTools = ({ manifest, tools }: Pick<ResolvedBundle, "manifest" | "tools">): string[] =>
  builtinNames(tools).filter((name) => manifest.tools?.includes(name) === false && !builtinOf(name)?.implied);

/** What a rule or a list of tools can mean. A server's own tools are known only once it runs. */
export interface KnownNames {
  tools: string[];
  servers: string[];
}

export function knownNames(tools: ToolFile[] = [], servers: McpServer[] = []): KnownNames {
  return {
    tools: [...builtinNames(tools), ...tools.map(({ name }) => name)],
    servers: servers.map(({ name }) => name),
  };
}

/** Reports a name that no tool has; as `ifMisspelt` when it is close to one that does. */
export function checkToolName(
  reader: Reader,
  place: Place,
  name: string,
  known: KnownNames,
  ifMisspelt: Kind = "unknown-tool",
): void {
  if (name.startsWith("mcp__")) {
    // Other characters are replaced in a tool's name, so only a plain name can be compared.
    const server = /^mcp__([a-z\d-]+)(__|$)/i.exec(name)?.[1];
    const plain = known.servers.filter((declared) => /^[a-z\d-]+$/i.test(declared));
    const guess = server && !plain.includes(server) && didYouMean(server, plain);
    if (guess) reader.report("unknown-tool", place, `there is no MCP server named "${server}"`, guess);
  } else if (!name.includes("*") && !known.tools.includes(name)) {
    const guess = didYouMean(name, known.tools);
    const hint = guess ?? `the tools are ${known.tools.join(", ")}`;
    reader.report(guess ? ifMisspelt : "unknown-tool", place, `there is no tool named "${name}"`, hint);
  }
}
