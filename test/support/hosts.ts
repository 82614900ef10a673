// Sets up the real `claude` and `codex` for a user who has been through their first start, with a mock as the model.
import { delimiter } from "node:path";
import { cleanEnv, scratch } from "./ab.ts";
import { PROGRAMS_BIN } from "./programs.ts";

export const HOST_NAMES = ["claude", "codex"];

const codexConfig = (url, project) => `model_provider = "mock"
check_for_update_on_startup = false
# Or a busy machine would start the turn before a plugin's servers are up.
mcp_optional_startup_grace_ms = 30000

[analytics]
enabled = false

[features]
daemon_auto_start = false
remote_plugin = false
apps = false

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"

[projects.${JSON.stringify(project)}]
trust_level = "trusted"
`;

/** The whole environment for either host, or for an `ab` that starts one, working in the folder `project`. */
export function hostEnv(model, project) {
  const HOME = scratch({
    ".claude.json": {
      hasCompletedOnboarding: true,
      projects: { [project]: { hasTrustDialogAccepted: true } },
    },
    ".codex/config.toml": codexConfig(model.url, project),
  });
  return cleanEnv({
    HOME,
    PATH: [PROGRAMS_BIN, process.env.PATH].join(delimiter),
    TERM: "xterm-256color",
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_AUTH_TOKEN: "made-up-token",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    MOCK_KEY: "made-up-key",
    // Whatever else a host would fetch ends at the mock, which refuses it.
    HTTPS_PROXY: model.url,
    HTTP_PROXY: model.url,
    NO_PROXY: "127.0.0.1,localhost",
  });
}

/** Codex's default model has one tool, which runs a script that calls the others. */
export const codexScript = (expression) => ({ tool: "exec", input: `text(${expression})` });

export const codexMcp = (server, tool, args) =>
  codexScript(`await tools.${`mcp__${server}__${tool}`.replaceAll("-", "_")}(${JSON.stringify(args)})`);

/** How the model calls a shell, and a tool of one of the MCP servers of the plugin `test-agent`, in each host. */
export const CALLS = {
  claude: {
    shell: (command) => ({ tool: "Bash", args: { command } }),
    write: (path, content) => ({ tool: "Write", args: { file_path: path, content } }),
    mcp: (server, tool, args) => ({ tool: `mcp__plugin_test-agent_${server}__${tool}`, args }),
  },
  codex: {
    shell: (cmd, more) =>
      codexScript(`(await tools.exec_command(${JSON.stringify({ cmd, ...more })})).output`),
    write(path, content) {
      const patch = `*** Begin Patch\n*** Add File: ${path}\n+${content.trimEnd()}\n*** End Patch`;
      return codexScript(`await tools.apply_patch(${JSON.stringify(patch)})`);
    },
    mcp: (server, tool, args) =>
      codexMcp(server === "bundle" ? "test-agent" : `test-agent-${server}`, tool, args),
  },
};
