// `uvx`, `npx` and their like install a server before they run it. Without the operator's settings they would take
// a company's package from the public registry, where anybody may own its name.
import { basename } from "node:path";
import type { Environment } from "../system/environment.ts";

const LAUNCHER = /^(uvx?|pipx|npx|npm|pnp[mx]|bunx)(\.exe|\.cmd)?$/i;

/** Where packages come from, and where they and the settings are kept. No token or password is among these. */
const SETTINGS = [
  /^UV_(DEFAULT_INDEX|INDEX|(EXTRA_)?INDEX_URL|INDEX_STRATEGY|FIND_LINKS|KEYRING_PROVIDER|OFFLINE|EXCLUDE_NEWER)$/,
  /^UV_(NO_CONFIG|CONFIG_FILE|NO_CACHE|(CACHE|TOOL|PYTHON_INSTALL)_DIR|PYTHON_(DOWNLOADS|INSTALL_MIRROR)|HTTP_TIMEOUT)$/,
  /^PIP_((EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|CONFIG_FILE|CACHE_DIR)$|^PIPX_HOME$/,
  /^npm_config_((@[\w.-]+:)?registry|userconfig|cache|offline)$/i,
  /^XDG_(CACHE|CONFIG|DATA)_HOME$/,
];

/** The server inherits them, so a registry's address loses its login. */
export function launcherSettings(command: string, env: Environment): Record<string, string> {
  if (!LAUNCHER.test(basename(command))) return {};
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value !== undefined && SETTINGS.some((names) => names.test(name))
        ? [[name, value.replace(/:\/\/[^/\s]*@/g, "://")]]
        : [],
    ),
  );
}
