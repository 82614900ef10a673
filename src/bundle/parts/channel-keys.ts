// What a channel's file holds, for each platform.
import {
  type TArray,
  type TObject,
  type TOptional,
  type TSchema,
  type TUnsafe,
  Type,
} from "@sinclair/typebox";
import { isSecureAddress } from "../../system/host-list.ts";
import { oneOf } from "../../wire/schema.ts";
import type { PlatformName, Standing } from "../types.ts";

interface Keys {
  credentials: string[];
  /** One of each list must be set. */
  needs: string[][];
  apiUrl: string;
}

export const CHANNEL_KEYS: Record<PlatformName, Keys> = {
  slack: {
    credentials: ["botToken", "appToken", "signingSecret"],
    needs: [["botToken"], ["appToken", "signingSecret"]],
    apiUrl: "https://slack.com/api/",
  },
};

type Schema = TObject<{ platform: TSchema; allow: TOptional<TArray<TUnsafe<Standing>>> }>;

export function channelSchema(platform: PlatformName): Schema {
  const texts = [...CHANNEL_KEYS[platform].credentials, "apiUrl"];
  const expected = 'a list of "guests", "outsiders" or "bots"';
  return Type.Object({
    platform: Type.Literal(platform),
    allow: Type.Optional(Type.Array(oneOf(["guests", "outsiders", "bots"]), { expected })),
    ...Object.fromEntries(texts.map((key) => [key, Type.String({ minLength: 1 })])),
  }) as Schema;
}

/** A token goes to this address. */
export function addressProblem(apiUrl: string): string | undefined {
  if (isSecureAddress(apiUrl)) return undefined;
  return '"apiUrl" must be an https:// address, or an http:// one on this machine';
}

/** A message for each credential that is absent or empty. */
export function missingKeys(platform: PlatformName, settings: Record<string, unknown>): string[] {
  return CHANNEL_KEYS[platform].needs
    .filter((keys) => !keys.some((key) => settings[key]))
    .map((keys) => `the channel needs a value for ${keys.map((key) => `"${key}"`).join(" or ")}`);
}
