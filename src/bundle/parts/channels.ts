// channels/<name>.toml: a chat platform, its credentials, and who may talk to the agent there.
import { didYouMean } from "../../wire/text.ts";
import { BUNDLE_FILES } from "../files.ts";
import { type Config, readConfig } from "../read/config.ts";
import { readFields } from "../read/fields.ts";
import type { Reader } from "../read/reader.ts";
import type { ChannelFile, PlatformName } from "../types.ts";
import { isGuarded, replaceVariables, variablesIn } from "../variables.ts";
import { addressProblem, CHANNEL_KEYS, channelSchema, missingKeys } from "./channel-keys.ts";

const { CHANNELS_DIR } = BUNDLE_FILES;

export function readChannels(reader: Reader): ChannelFile[] {
  if (!reader.find(CHANNELS_DIR, "folder")) return [];
  return reader.list(CHANNELS_DIR).flatMap((listed) => {
    if (/^[_.]|^README\.md$/.test(listed.name)) return [];
    const file = `${CHANNELS_DIR}/${listed.name}`;
    const [, name] = /^([\w-]{1,64})\.toml$/.exec(listed.name) ?? [];
    if (!file.endsWith(".toml")) {
      reader.report("unused-file", { file }, "this is not loaded", "a channel is channels/<name>.toml");
    } else if (!name) {
      reader.report("invalid-name", { file }, "a channel's name is up to 64 letters, digits, _ and -");
    }
    const config = name && readConfig(reader, file);
    const channel = config && readChannel(reader, config);
    return name && channel ? [{ name, file, ...channel }] : [];
  });
}

function readChannel(reader: Reader, config: Config): Omit<ChannelFile, "name" | "file"> | undefined {
  const names = Object.keys(CHANNEL_KEYS) as PlatformName[];
  const platform = names.find((name) => name === config.value.platform);
  if (!platform) {
    const message = `"platform" must be ${names.map((name) => `"${name}"`).join(" or ")}`;
    const hint = didYouMean(String(config.value.platform), names);
    reader.report("invalid-value", config.at(["platform"]), message, hint);
    return undefined;
  }
  const { credentials, apiUrl } = CHANNEL_KEYS[platform];
  const {
    platform: _,
    allow = [],
    ...rest
  } = readFields(reader, config, channelSchema(platform), () => true);
  const settings: Record<string, string> = { apiUrl, ...rest };

  for (const message of missingKeys(platform, config.value))
    reader.report("invalid-value", config.at([]), message);
  for (const [key, text] of Object.entries(settings)) {
    checkVariables(reader, config, key, text);
    const problem = key === "apiUrl" && variablesIn(text).length === 0 && addressProblem(text);
    if (problem) reader.report("invalid-value", config.at([key]), problem);
    if (!credentials.includes(key) || !replaceVariables(text, ({ fallback = "" }) => fallback)) continue;
    // A place with a line would show the secret.
    const { file } = config.at([]);
    const hint = `write ${key} = "\${NAME}", and keep the value in the environment`;
    reader.report("written-secret", { file }, `"${key}" is written into this file`, hint);
  }
  return { platform, allow, settings };
}

function checkVariables(reader: Reader, config: Config, key: string, value: string): void {
  for (const { source, name, text } of variablesIn(value)) {
    if (source !== "environment") {
      reader.report("invalid-value", config.at([key]), `${text} has no value in a channel`);
    } else if (isGuarded(name)) {
      reader.report("suspect-variable", config.at([key]), `${text} expands only with --allow-env ${name}`);
    }
  }
}
