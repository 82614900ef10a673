import { readFileSync } from "node:fs";
import type { VariableSource } from "../../../bundle/variables.ts";
import { runWrapper } from "../../../hosts/hooks/wrapper.ts";
import type { Attachment } from "../../../hosts/plugin/plugin.ts";
import type { Command } from "../../command.ts";
import { log, print } from "../../output.ts";

async function variables(attachment?: Attachment): Promise<VariableSource> {
  const { ENV_FLAGS, operatorEnvironment, settingSource } = await import("../../settings/settings.ts");
  if (attachment) return { env: operatorEnvironment(attachment.envFile), allowEnv: attachment.allowEnv };
  const { readFlags } = await import("../../flags.ts");
  const envFile = readFlags(ENV_FLAGS, [], settingSource())["env-file"];
  const allowEnv = readFlags(ENV_FLAGS, [], settingSource(envFile))["allow-env"];
  return { env: operatorEnvironment(envFile), allowEnv };
}

// Not through `command`: this runs on every tool call, and a mistake in config.toml must not stop it.
export default {
  meta: { name: "hook", description: "Answer a host's hook event for a plugin", hidden: true },
  run: ([dir = "", event = ""]) =>
    runWrapper({ dir, event, stdin: readFileSync(0, "utf8"), env: process.env, variables, log, print }),
} satisfies Command;
