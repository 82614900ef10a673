import type { CommandDef } from "citty";
import { serveCode } from "../../../code/child.ts";

// Not through `command`: it has no flags, and every hook waits for it to start.
export default {
  meta: { name: "run-code", description: "Run a bundle's code for the parent process", hidden: true },
  run: serveCode,
} satisfies CommandDef;
