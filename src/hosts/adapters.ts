import type { HostName } from "../wire/hooks.ts";
import type { Adapter, PluginFormat } from "./adapter.ts";
import { CLAUDE_ADAPTER } from "./claude/adapter.ts";
import { CODEX_ADAPTER } from "./codex/adapter.ts";
import type { PluginTarget } from "./hosts.ts";
import { PORTABLE } from "./plugin/portable.ts";

export const ADAPTERS: Record<HostName, Adapter> = { claude: CLAUDE_ADAPTER, codex: CODEX_ADAPTER };

export const FORMATS: Record<PluginTarget, PluginFormat> = { ...ADAPTERS, portable: PORTABLE };
