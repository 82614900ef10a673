import { isRecord, mapTexts } from "../../wire/json.ts";
import { didYouMean } from "../../wire/text.ts";
import { locator, type Place } from "../diagnostics/codes.ts";
import { BUNDLE_FILES } from "../files.ts";
import { optionVariable, type Plugin } from "../plugin/plugin.ts";
import { type Config, type Path, readConfig } from "../read/config.ts";
import { checkDuration, reportFaults } from "../read/fields.ts";
import type { Reader } from "../read/reader.ts";
import { findSecrets } from "../secrets.ts";
import type { McpConfig, McpServer } from "../types.ts";
import { INPUT_HINT, isGuarded, replaceVariables, serverVariables } from "../variables.ts";
import { parseServer } from "./mcp-server.ts";

const LISTS = ["servers", "mcpServers", "mcp_servers", "context_servers"];
/** `inputs` is VS Code's; a server that uses one is told of it. */
const IGNORED = ["$schema", "inputs"];

export function readMcpConfig(reader: Reader, plugin?: Plugin): McpConfig | null {
  const { MCP_JSON, DOT_MCP_JSON } = BUNDLE_FILES;
  const files = plugin
    ? [DOT_MCP_JSON, ...(plugin.paths("mcpServers") ?? [])]
    : [reader.choose(MCP_JSON, DOT_MCP_JSON)];
  const configs = [...new Set(files)].flatMap((file) => {
    if (!file || file.endsWith(".json")) return (file && readConfig(reader, file)) || [];
    reader.report("not-carried-over", { file }, "servers are read only from JSON files");
    return [];
  });
  const inline = plugin?.config.value.mcpServers;
  if (plugin && isRecord(inline)) configs.push({ ...plugin.config, value: { mcpServers: inline } });
  if (configs.length === 0) return null;

  const result: McpConfig = { servers: [], places: Object.create(null) };
  // The last file that names a server wins, as in Claude Code.
  for (const config of configs.reverse()) addServers(reader, config, result, plugin);
  return result;
}

/** Claude Code starts without a server that is down, and tells each where its plugin is. */
function asInPlugin(entry: unknown, { config }: Plugin): unknown {
  if (!isRecord(entry)) return entry;
  const env = "command" in entry && {
    env: {
      CLAUDE_PLUGIN_ROOT: "${BUNDLE_ROOT}",
      CLAUDE_PLUGIN_DATA: "${CLAUDE_PLUGIN_DATA}",
      ...Object(entry.env),
    },
  };
  return mapTexts({ optional: true, ...entry, ...env }, (text) =>
    text.replace(/\$\{user_config\.(\w+)\}/g, (_, key) => {
      const option = Object(Object(config.value.userConfig)[key]);
      const fallback = option.required && option.default === undefined ? "" : `:-${option.default ?? ""}`;
      return `\${${optionVariable(key)}${fallback}}`;
    }),
  );
}

function addServers(reader: Reader, config: Config, result: McpConfig, plugin?: Plugin): void {
  const { file } = config.at([]);
  for (const { path, value } of findEntries(reader, config)) {
    const key = path.at(-1);
    const entry = plugin ? asInPlugin(value, plugin) : value;
    const { server, faults } = parseServer(entry, typeof key === "string" ? key : undefined);
    reportFaults(reader, config, path, faults);
    if (!server) continue;
    const place = config.at(path, "key");
    if (server.name in result.places) {
      if (result.places[server.name]?.file !== file) continue;
      reader.report("duplicate-name", place, `two servers are named "${server.name}"`, "rename one of them");
      continue;
    }
    checkServer(reader, server, (...steps) => config.at([...path, ...steps]));
    result.servers.push(server);
    result.places[server.name] = place;
  }

  const locate = locator(file, config.text);
  for (const { start } of findSecrets(config.text)) {
    const hint = "write a variable such as ${API_TOKEN} here, and keep the value in the environment";
    reader.report("written-secret", locate(start), "a secret seems to be written into this file", hint);
  }
}

/** The entries of a `servers` or `mcpServers` list or map, or else of the file as a bare map. */
function findEntries(reader: Reader, config: Config): { path: Path; value: unknown }[] {
  const top = Object.entries(config.value).filter(([key]) => !IGNORED.includes(key));
  // OpenCode keeps its servers in `mcp`, and VS Code's settings in `mcp.servers`.
  const { mcp } = config.value;
  if (isRecord(mcp) && !("command" in mcp || "url" in mcp) && !top.some(([key]) => LISTS.includes(key))) {
    const entries = findEntries(reader, { ...config, value: mcp });
    return entries.map(({ path, value }) => ({ path: ["mcp", ...path], value }));
  }
  const hasList = top.some(([key]) => LISTS.includes(key));
  return top.flatMap(([key, value]): { path: Path; value: unknown }[] => {
    if (LISTS.includes(key)) {
      if (Array.isArray(value) || isRecord(value)) {
        const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
        return entries.map(([step, entry]) => ({ path: [key, step], value: entry }));
      }
      reader.report("invalid-value", config.at([key]), `"${key}" must be a list or an object`);
      return [];
    }
    const isServer = isRecord(value) && ("command" in value || "url" in value);
    const hint = isServer ? undefined : didYouMean(key, LISTS);
    if (!hasList && !hint) return [{ path: [key], value }];
    reader.report("unknown-key", config.at([key], "key"), `unknown key "${key}"`, hint);
    return [];
  });
}

/** What loads, but will not do what its author thinks. */
function checkServer(reader: Reader, server: McpServer, at: (...steps: Path) => Place): void {
  checkDuration(reader, at("timeout"), "timeout", server.timeout);
  for (const { source, name, text } of serverVariables(server)) {
    if (source === "input") {
      reader.report("suspect-variable", at(), `only VS Code can ask for ${text}`, INPUT_HINT);
    } else if (source === "environment" && isGuarded(name)) {
      reader.report("suspect-variable", at(), `${text} expands only with --allow-env ${name}`);
    }
  }

  const field = server.transport === "stdio" ? "env" : "headers";
  for (const [key, value] of Object.entries(server.transport === "stdio" ? server.env : server.headers)) {
    const rest = replaceVariables(value, () => "");
    if (!/\$\{|(^|\s)\$[A-Z_]+$|^%\w+%$/.test(rest)) continue;
    const hint = "write ${NAME} or ${NAME:-default}";
    reader.report("suspect-variable", at(field, key), "this is no variable, so it is sent as written", hint);
  }
  if (server.transport !== "stdio") return;

  if (server.args.length === 0 && /^[\w.-]+\s/.test(server.command)) {
    const hint = 'give the program in "command" and the rest in "args"';
    reader.report("suspect-value", at("command"), "no shell splits this command at its spaces", hint);
  }
  if (server.args.includes(".") && server.cwd === undefined) {
    const hint = "for the folder that the agent works in, write ${WORKSPACE}";
    const place = at("args", server.args.indexOf("."));
    reader.report("dot-argument", place, '"." is the bundle\'s own folder, where the server starts', hint);
  }
}

/** Where a diagnostic about a server points. */
export const placeOfServer = (config: McpConfig | null, name: string): Place =>
  config?.places[name] ?? { file: BUNDLE_FILES.MCP_JSON };
