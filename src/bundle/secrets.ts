// Finds credentials that are written into a bundle instead of being named by a variable.
import type { ChannelFile, Destination } from "./types.ts";

export interface Span {
  start: number;
  end: number;
}

const VENDOR = "sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|AIza|npm_|hf_";

/** Formats that are secrets wherever they stand. Each pattern here and below captures the value. */
const TOKENS = [
  new RegExp(
    String.raw`(?:(?<![\w-])|(?<=\\n))((?:${VENDOR})(?=[\w-]{0,200}[^\Wa-z_]{2})[\w-]{20,}|AKIA[A-Z\d]{16})`,
    "dg",
  ),
  /PRIVATE KEY-----(?:\s|\\n)+([A-Za-z\d+/]{40}(?:[A-Za-z\d+/=]|\\n)*)/dg,
];

/** What documentation writes in a token's place. */
const SAMPLE = /example|x{8}|your/i;

const WORDS =
  "token|secret|passw(?:or)?d|(?:api|access|private|[_-])[_-]?key|authorization|credentials?|cookie|_pat|_pass|_pwd";
const NAME = String.raw`[\w-]{0,60}(?:${WORDS})`;
const VALUE = String.raw`(?:(?:bearer|basic|token) )?((?:[^"\\\n]|\\.)+)`;

/** Values that are secrets by the name that they are given, in JSON text. */
const NAMED = [
  // "API_KEY": "…"
  String.raw`"${NAME}"\s*:\s*"${VALUE}`,
  // "--token", "…"
  String.raw`"--${NAME}"\s*,\s*"(?!-)${VALUE}`,
  // "Authorization: Bearer …"
  `"${NAME}: ?${VALUE}`,
  // --token=…, TOKEN=… and ?api_key=…
  String.raw`["?&; ](?:${NAME}|(?<=[?&])key)=([^"\\&;\s]+)`,
  // ${TOKEN:-…}
  String.raw`\$\{(?:env:)?${NAME}:-([^"\\}\n]+)`,
  // postgres://user:…@host
  String.raw`://[^\s"/:@]*:([^\s"/@]+)@`,
].map((source) => new RegExp(source, "dgi"));

/** Variables, paths, switches and placeholders, which stand where a secret might. */
const HARMLESS = /\$\{|^\$\w+$|^[.~]{0,2}\/[\w./-]*$|^(true|false|none|bearer ?|\d{1,5}|<.*>|your[\w -]*)$/i;

/** SORT_KEY and PROJECT_KEY are not credentials, but STRIPE_KEY is: the length tells. */
const isShortKey = (match: string, value: string): boolean =>
  value.length < 16 && /(?<!api|access|private|secret)[_-]key\W/i.test(match.slice(0, -value.length));

/** In order, and never overlapping. */
function spansOf(matches: RegExpExecArray[]): Span[] {
  const ranges = matches.map(({ indices }): [number, number] => indices?.[1] ?? [0, 0]);
  const spans: Span[] = [];
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    const last = spans.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else spans.push({ start, end });
  }
  return spans;
}

const matchAll = (text: string, patterns: RegExp[]): RegExpExecArray[] =>
  patterns.flatMap((pattern) => [...text.matchAll(pattern)]);

const tokenMatches = (text: string): RegExpExecArray[] =>
  matchAll(text, TOKENS).filter(([, value = ""]) => !SAMPLE.test(value.slice(0, 60)));

/** Vendors' keys and private keys, in any text. */
export const findTokens = (text: string): Span[] => spansOf(tokenMatches(text));

/** Those, and whatever a configuration file names as a credential. */
export function findSecrets(json: string): Span[] {
  const named = matchAll(json, NAMED).filter(
    ([match, value = ""]) => !HARMLESS.test(value) && !isShortKey(match, value),
  );
  return spansOf([...tokenMatches(json), ...named]);
}

/** Puts a star for each character, so that columns stay true and JSON stays valid. */
function mask(text: string, spans: Span[]): string {
  let masked = "";
  for (const { start, end } of spans) masked += text.slice(masked.length, start) + "*".repeat(end - start);
  return masked + text.slice(masked.length);
}

export const maskSecrets = (json: string): string => mask(json, findSecrets(json));

/** A copy of some configuration that is safe to show. */
export const withoutSecrets = <T>(value: T): T => JSON.parse(maskSecrets(JSON.stringify(value)));

/** The same for a value with prose in it, where a name such as "token" proves nothing. */
export function withoutTokens<T>(value: T): T {
  const json = JSON.stringify(value);
  return JSON.parse(mask(json, findTokens(json)));
}

/** Services whose addresses for incoming messages are themselves the secret. */
const SECRET_PATH =
  /(?<=^https:\/\/(?:hooks\.slack\.com|discord(?:app)?\.com|[\w.-]+\.webhook\.office\.com)\/)[^$]+$/;

export const shownDestination = (to: Destination): Destination =>
  "url" in to ? { url: withoutSecrets(to.url).replace(SECRET_PATH, "****") } : to;

/** All its settings but the address are credentials, so only a bare variable is shown. */
export function shownChannel(channel: ChannelFile): ChannelFile {
  const shown = Object.entries(channel.settings).map(([key, text]) => [
    key,
    key === "apiUrl" || /^\$\{\w+\}$/.test(text) ? withoutSecrets(text) : "****",
  ]);
  return { ...channel, settings: Object.fromEntries(shown) };
}
