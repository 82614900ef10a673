import { BUNDLE_FLAG } from "../../bundle.ts";
import type { Values } from "../../flags.ts";
import { ENV_FLAGS, MODEL_FLAGS } from "../../settings/settings.ts";
import { STORED_FLAGS } from "../../stored.ts";

export const flags = {
  ...BUNDLE_FLAG,
  ...MODEL_FLAGS,
  "env-file": ENV_FLAGS["env-file"],
  live: { type: "boolean", description: "Also try the model for real, which costs about 11,000 tokens" },
  ...STORED_FLAGS,
} as const;

export type DoctorValues = Values<typeof flags>;
