// `ab validate --probe`: the faults that show only when the bundle's servers start and its code is imported.

import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { diagnostic, type Place } from "../../../bundle/diagnostics/codes.ts";
import { MANIFESTS } from "../../../bundle/files.ts";
import type { OpenedBundle } from "../../../bundle/open.ts";
import { placeOfServer } from "../../../bundle/parts/mcp-config.ts";
import { withPluginPath } from "../../../bundle/plugin/places.ts";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import { serverVariables } from "../../../bundle/variables.ts";
import { createMcpPool, type McpPoolOptions } from "../../../mcp/pool.ts";
import type { McpScope } from "../../../mcp/types.ts";
import { factsOf } from "../../../models/facts/facts.ts";
import { OPERATOR } from "../../../store/types.ts";
import { abHome, type Environment } from "../../../system/environment.ts";
import { createMcpTools } from "../../../tools/mcp/tools.ts";
import { probeCode } from "../../../tools/probe.ts";
import type { Diagnostic } from "../../../wire/diagnostic.ts";
import type { Log } from "../../../wire/log.ts";
import { parseModelName } from "../../../wire/model-names.ts";
import type { Values } from "../../flags.ts";
import { log } from "../../output.ts";
import { type ENV_FLAGS, operatorEnvironment } from "../../settings/settings.ts";
import { operatorCredentials } from "../../stored.ts";

type Setting = Pick<McpPoolOptions, "env" | "allowEnv" | "credentials">;

export async function probe(opened: OpenedBundle, flags: Values<typeof ENV_FLAGS>): Promise<Diagnostic[]> {
  const env = operatorEnvironment(flags["env-file"]);
  const setting = { env, allowEnv: flags["allow-env"], credentials: operatorCredentials(flags) };
  const found = await Promise.all([probeServers(opened, setting), probeCode(opened.resolved, setting, log)]);
  return [...found.flat(), ...probeHooks(opened.resolved, env), ...probePrices(opened.resolved)];
}

/** Only a warning, since the operator may give a price or choose another model. */
function probePrices({ root, manifest }: ResolvedBundle): Diagnostic[] {
  const { defaultModel, fallbackModels = [], limits } = manifest;
  if (limits?.cost === undefined) return [];
  const file = MANIFESTS.find((name) => existsSync(join(root, name))) ?? "";
  return [...(defaultModel ? [defaultModel] : []), ...fallbackModels].flatMap((name) => {
    const parsed = parseModelName(name.trim());
    if ("problem" in parsed || factsOf(parsed.provider, parsed.model).price) return [];
    return diagnostic(
      "probe-warning",
      { file },
      `the cost limit cannot be held on ${name}, whose price is not known`,
    );
  });
}

/** The shell's own words, and what is not a plain program's name. */
const NO_PROGRAM =
  /^(if|for|while|until|case|cd|exit|exec|eval|export|set|source|read|command|type)$|[^\w.-]|^\.$/;

/** A hook may do anything when it runs, so only the program that it starts with is looked for. */
function probeHooks(bundle: ResolvedBundle, env: Environment): Diagnostic[] {
  const { PATH } = withPluginPath(env, bundle);
  return bundle.commandHooks.flatMap(({ event, file, command }) => {
    const [program = ""] = command.trim().split(/\s/);
    if (NO_PROGRAM.test(program) || command.includes("||") || Bun.which(program, { PATH })) return [];
    return diagnostic("probe-failed", { file }, `a ${event} hook needs ${program}, which is not installed`);
  });
}

async function probeServers({ bundle, resolved }: OpenedBundle, setting: Setting): Promise<Diagnostic[]> {
  const found: Diagnostic[] = [];
  const placeOf = (server: string): Place => placeOfServer(bundle.mcpConfig, server);
  const collect: Log = (level, message, context) => {
    const server = context?.source?.replace(/^mcp:/, "");
    if (level === "warn" && server) found.push(diagnostic("probe-warning", placeOf(server), message));
    // A warning with no source is an optional server's failure, which is reported below.
    else if (level !== "warn") log(level, message, context);
  };

  const root = realpathSync(mkdtempSync(join(tmpdir(), "ab-probe-")));
  const pool = createMcpPool({ ...setting, home: abHome(process.env), log: collect });
  try {
    const scopeIn = (root: string): McpScope => ({ user: OPERATOR, workspace: { root, enter: () => root } });
    const { failures } = await createMcpTools(pool, resolved).load(scopeIn(root));
    /** Some need a project, as mcp-server-git does a repository. `ab agent` would give them this folder. */
    async function startsHere(name: string): Promise<boolean> {
      const entry = resolved.mcpServers.find((server) => server.name === name);
      if (!entry || !serverVariables(entry).some(({ source }) => source === "workspace")) return false;
      return pool.open(resolved, entry, { scope: scopeIn(process.cwd()) }).then(
        () => true,
        () => false,
      );
    }
    for (const { server, optional, message } of failures) {
      const caveat = `MCP server "${server}" starts in this folder but not in an empty workspace, so \`ab serve\` needs --project`;
      if (await startsHere(server)) found.push(diagnostic("probe-warning", placeOf(server), caveat));
      else found.push(diagnostic(optional ? "probe-warning" : "probe-failed", placeOf(server), message));
    }
    return found;
  } finally {
    await pool.close();
    rmSync(root, { recursive: true, force: true });
  }
}
