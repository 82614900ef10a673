// schedules/<name>.md and webhooks/<name>.md: frontmatter, and the prompt.

import { describeError } from "../../wire/failure.ts";
import { didYouMean } from "../../wire/text.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import { ticksOf } from "../cron.ts";
import { BUNDLE_FILES } from "../files.ts";
import { type Document, readDocument, textField } from "../read/frontmatter.ts";
import type { Reader } from "../read/reader.ts";
import { shownDestination } from "../secrets.ts";
import type { KnownNames } from "../tool-names.ts";
import { type Destination, type Schedule, type Trigger, VERIFICATIONS, type Webhook } from "../types.ts";
import { isGuarded, variablesIn } from "../variables.ts";
import { readToolList } from "./subagents.ts";

const NAME = /^[\w-]{1,64}$/;
const GITHUB_EVENT = /^[a-z\d_]+(\.[^*]+)?$/;
const FIELD_PATH = /^(?!\$\.)[^.[\]]+(\.[^.[\]]+)*$/;
const COMMON_KEYS = ["description", "tools", "deliver", "approvers"];

const KINDS = [
  { folder: BUNDLE_FILES.SCHEDULES_DIR, keys: ["cron", "timezone"], read: readSchedule },
  {
    folder: BUNDLE_FILES.WEBHOOKS_DIR,
    keys: ["verify", "secret", "events", "conversation"],
    read: readWebhook,
  },
];

export function readTriggers(reader: Reader, known: KnownNames): Trigger[] {
  const triggers: Trigger[] = [];
  for (const { folder, keys, read } of KINDS) {
    for (const { name, file, document } of documentsIn(reader, folder)) {
      checkKeys(reader, document, [...keys, ...COMMON_KEYS]);
      const namesake = triggers.find((trigger) => trigger.name === name);
      if (namesake)
        reader.report("duplicate-name", { file }, `${namesake.file} has this name too`, "rename one");
      const prompt = document.text.slice(document.bodyStart).trim();
      if (!prompt)
        reader.report("invalid-value", { file }, "this has no prompt", "write it below the frontmatter");
      const common = {
        name,
        file,
        description: textField(reader, document, "description"),
        prompt,
        tools: "tools" in document.fields ? readToolList(reader, document, known) : undefined,
        deliver: readDestination(reader, document),
        approvers: readList(reader, document, "approvers"),
      };
      if (common.approvers.length > 0 && !(common.deliver && "channel" in common.deliver)) {
        const message = '"approvers" has no effect unless "deliver" names a channel';
        reader.report("suspect-value", document.at("approvers", "key"), message);
      }
      const own = read(reader, document, common.tools);
      if (own && !namesake) triggers.push({ ...common, ...own });
    }
  }
  return triggers;
}

function* documentsIn(
  reader: Reader,
  folder: string,
): Generator<{ name: string; file: string; document: Document }> {
  for (const listed of reader.find(folder, "folder") ? reader.list(folder) : []) {
    if (/^[_.]|^README\.md$/.test(listed.name)) continue;
    const file = `${folder}/${listed.name}`;
    const name = listed.name.slice(0, -".md".length);
    if (!file.endsWith(".md")) {
      reader.report("unused-file", { file }, "this is not loaded", `a trigger is ${folder}/<name>.md`);
    } else if (!NAME.test(name)) {
      reader.report("invalid-name", { file }, "a trigger's name is up to 64 letters, digits, _ and -");
    } else {
      const entry = reader.follow(folder, listed);
      const document = entry && readDocument(reader, entry);
      if (document) yield { name, file, document };
    }
  }
}

/** A trigger runs with nobody watching, so a key that would be ignored is an error. */
function checkKeys(reader: Reader, { fields, at }: Document, keys: string[]): void {
  for (const key of Object.keys(fields).filter((key) => !keys.includes(key))) {
    const hint = didYouMean(key, keys) ?? `the keys are ${keys.join(", ")}`;
    reader.report("unknown-restriction", at(key, "key"), `unknown key "${key}"`, hint);
  }
}

type Own<T extends Trigger> = Omit<T, Exclude<keyof Trigger, "kind">> & Pick<Trigger, "tools">;

function readSchedule(reader: Reader, document: Document): Own<Schedule> | undefined {
  const cron = textField(reader, document, "cron") ?? "";
  const written = textField(reader, document, "timezone");
  const timezone = written ?? "UTC";
  const hint = "name one such as Europe/Berlin, or UTC";
  if (!written)
    reader.report("missing-field", document.at("timezone"), 'there is no "timezone", so it is UTC', hint);
  if (!isTimeZone(timezone)) {
    const guess = didYouMean(timezone, Intl.supportedValuesOf("timeZone"));
    reader.report(
      "invalid-value",
      document.at("timezone"),
      `there is no time zone "${timezone}"`,
      guess ?? hint,
    );
    return undefined;
  }
  const problem = cronProblem(cron, timezone);
  if (!problem) return { kind: "schedule", cron, timezone };
  const example = 'for 02:30 on weekdays, write "30 2 * * MON-FRI"';
  reader.report("invalid-value", document.at("cron"), `"cron" ${problem}`, example);
  return undefined;
}

function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone: name }));
  } catch {
    return false;
  }
}

function cronProblem(cron: string, timezone: string): string | undefined {
  // croner would take text with a colon for a single date.
  if (!/^(@\w+|[^\s:]+(\s+[^\s:]+){4,5})$/.test(cron)) return "must have 5 fields, or 6 with seconds first";
  try {
    return ticksOf({ cron, timezone })(Date.now()) ? undefined : "names a day that never comes";
  } catch (error) {
    return `cannot be read: ${describeError(error).replace(/^Cron\w+: /, "")}`;
  }
}

function readWebhook(reader: Reader, document: Document, tools: string[] = []): Own<Webhook> | undefined {
  const { fields, at } = document;
  const verify = VERIFICATIONS.find((name) => name === fields.verify);
  if (!verify) {
    const hint = didYouMean(String(fields.verify), VERIFICATIONS);
    reader.report("invalid-value", at("verify"), `"verify" must be one of ${VERIFICATIONS.join(", ")}`, hint);
  }
  const secret = /^\$\{\w+\}$/.test(String(fields.secret)) ? String(fields.secret) : undefined;
  if (!secret || variablesIn(secret).length === 0) {
    // A place with a line would show a secret that is written there.
    const place = { file: at("secret").file };
    reader.report("invalid-value", place, '"secret" must name a variable', "write secret: ${WEBHOOK_SECRET}");
  } else checkVariables(reader, document, "secret", secret);
  for (const tool of tools.filter((name) => builtinOf(name)?.memory && builtinOf(name)?.risk !== "low")) {
    reader.report(
      "suspect-value",
      at("tools"),
      `a webhook's run writes no memory, so it does not get "${tool}"`,
    );
  }
  const events = readList(reader, document, "events");
  const conversation = readList(reader, document, "conversation");
  // These would never match, and deliveries would be dropped or kept apart without a word.
  for (const event of events.filter((each) =>
    verify === "github" ? !GITHUB_EVENT.test(each) : each.includes("*"),
  )) {
    const hint =
      'write one such as issues.opened, or issues for all of those; without "events", all are taken';
    reader.report("invalid-value", at("events"), `no event is named "${event}"`, hint);
  }
  for (const path of conversation.filter((each) => !FIELD_PATH.test(each))) {
    const hint = "join its names with dots, as in issue.id or commits.0.id";
    reader.report("invalid-value", at("conversation"), `"${path}" is not the path of a field`, hint);
  }
  return verify && secret ? { kind: "webhook", verify, secret, events, conversation, tools } : undefined;
}

function readDestination(reader: Reader, document: Document): Destination | undefined {
  if (!("deliver" in document.fields)) return undefined;
  const text = typeof document.fields.deliver === "string" ? document.fields.deliver.trim() : "";
  const place = document.at("deliver");
  if (/^(https?:\/\/|\$\{)/.test(text) && (variablesIn(text).length > 0 || URL.canParse(text))) {
    checkVariables(reader, document, "deliver", text);
    if (!Bun.deepEquals(shownDestination({ url: text }), { url: text })) {
      const hint = "put it in a variable, and write deliver: ${REPORT_URL}";
      reader.report("written-secret", { file: place.file }, 'the address in "deliver" holds a secret', hint);
    }
    return { url: text };
  }
  const [, channel, conversation] = /^([\w-]+):([^\s/]\S*)$/.exec(text) ?? [];
  if (!channel || !conversation) {
    const message = '"deliver" must be a URL, a variable that holds one, or <channel>:<conversation>';
    reader.report("invalid-value", place, message);
    return undefined;
  }
  if (!reader.has(`channels/${channel}.toml`)) {
    reader.report("invalid-value", place, `there is no channels/${channel}.toml`);
  }
  return { channel, conversation };
}

function checkVariables(reader: Reader, { at }: Document, key: string, text: string): void {
  for (const variable of variablesIn(text)) {
    if (variable.source === "environment" && !isGuarded(variable.name)) continue;
    const hint = "use a variable of its own, whose name does not start with AB_";
    reader.report("invalid-value", at(key), `a trigger may not read ${variable.name}`, hint);
  }
}

/** A YAML list, or words separated by commas or spaces. */
function readList(reader: Reader, { fields, at }: Document, key: string): string[] {
  if (!(key in fields)) return [];
  const value = fields[key];
  const words: unknown = typeof value === "string" ? value.match(/[^\s,]+/g) : value;
  if (Array.isArray(words) && words.length > 0 && words.every((word) => typeof word === "string"))
    return words;
  reader.report("invalid-value", at(key), `"${key}" must be a name, or a list of names`);
  return [];
}
