import type { Values } from "../../flags.ts";
import { RUN_FLAGS } from "../../settings/run-flags.ts";

/** What is said and remembered while developing stays in the folder, apart from the operator's store. */
const { store, ...SHARED_FLAGS } = RUN_FLAGS;

export const flags = {
  ...SHARED_FLAGS,
  bundle: { ...RUN_FLAGS.bundle, description: "The bundle's folder" },
  project: { ...RUN_FLAGS.project, description: "The folder that the agent works in (the bundle's)" },
  port: { type: "number", description: "The port; 0 picks a free one (18801 if it is free)" },
  "no-open": { type: "boolean", description: "Do not open the Workbench in a browser" },
  json: { type: "boolean", description: "Print {url, token} as one line once listening, and open nothing" },
} as const;

export type DevValues = Values<typeof flags>;
