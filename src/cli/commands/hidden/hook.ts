import { readFileSync } from "node:fs";
import { runWrapper } from "../../../hosts/hooks/wrapper.ts";
import type { Command } from "../../command.ts";
import { log, print } from "../../output.ts";

// Not through `command`: this runs on every tool call, and a mistake in config.toml must not stop it.
export default {
  meta: { name: "hook", description: "Answer a host's hook event for a plugin", hidden: true },
  run: ([dir = "", event = ""]) =>
    runWrapper({ dir, event, stdin: readFileSync(0, "utf8"), env: process.env, log, print }),
} satisfies Command;
