import type { Values } from "../../flags.ts";
import { RUN_FLAGS } from "../../settings/run-flags.ts";
import { SERVE_FLAGS } from "../../settings/settings.ts";

export const flags = {
  ...RUN_FLAGS,
  bundle: {
    type: "list",
    valueHint: "path",
    description: "A bundle's folder, archive or address; the first is the default (., or none with --stdio)",
  },
  ...SERVE_FLAGS,
  json: { type: "boolean", description: "Print {url, token} as one line once listening" },
} as const;

export type ServeValues = Values<typeof flags>;
