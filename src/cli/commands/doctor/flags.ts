import { BUNDLE_FLAG } from "../../bundle.ts";
import type { Values } from "../../flags.ts";
import { ENV_FLAGS, MODEL_FLAGS } from "../../settings.ts";
import { STORED_FLAGS } from "../../stored.ts";

export const flags = {
  ...BUNDLE_FLAG,
  ...MODEL_FLAGS,
  "env-file": ENV_FLAGS["env-file"],
  ...STORED_FLAGS,
} as const;

export type DoctorValues = Values<typeof flags>;
