import { BUNDLE_FLAG } from "../bundle.ts";
import { TRUST_FLAG } from "../consent.ts";
import type { Flags, Values } from "../flags.ts";
import { ENV_FLAGS, MODEL_FLAGS, POLICY_FLAGS, STORE_FLAGS, TURN_FLAGS } from "./settings.ts";

/** What every command that runs a bundle takes. */
export const RUN_FLAGS = {
  ...BUNDLE_FLAG,
  project: { type: "string", valueHint: "dir", description: "The folder that the agent works in" },
  ...MODEL_FLAGS,
  ...TURN_FLAGS,
  ...POLICY_FLAGS,
  ...ENV_FLAGS,
  ...STORE_FLAGS,
  ...TRUST_FLAG,
} as const satisfies Flags;

export type RunValues = Values<typeof RUN_FLAGS>;
