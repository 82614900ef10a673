// What `ab audit` and `ab usage` share: their flags, and output that never holds more than a page of rows.
import { pipeline } from "node:stream/promises";
import type { AccountFilter } from "../../../store/accounts/types.ts";
import { printable } from "../../../wire/text.ts";
import { parseDuration } from "../../duration.ts";
import { type Flags, usageError, type Values } from "../../flags.ts";
import { STORED_FLAGS } from "../../stored.ts";

export const REPORT_FLAGS = {
  user: { type: "string", valueHint: "name", description: "Only this user's" },
  since: {
    type: "string",
    valueHint: "when",
    description: "From a date or time (UTC), or for the last 12h or 30d",
  },
  csv: { type: "boolean", description: "Print the result as CSV" },
  ...STORED_FLAGS,
} as const satisfies Flags;

type Pages<Row> = AsyncIterable<Row[]> | Iterable<Row[]>;

function timeOf(text: string): number {
  const ago = parseDuration(text);
  if (ago) return Date.now() - ago;
  try {
    const hasZone = /:\d\d(\.\d+)?(z|[+-]\d[\d:]+)$/i.test(text);
    const time = hasZone
      ? Temporal.Instant.from(text)
      : Temporal.PlainDateTime.from(text).toZonedDateTime("UTC");
    return time.epochMilliseconds;
  } catch {
    throw usageError(
      `--since cannot be "${text}"`,
      "Write it like 2030-01-31, 2030-01-31T09:00+01:00, 12h or 30d.",
    );
  }
}

export function filterOf({ user, since, json, csv }: Values<typeof REPORT_FLAGS>): AccountFilter {
  if (json && csv) throw usageError("--json and --csv cannot be used together");
  return { user, since: since === undefined ? undefined : Math.max(0, timeOf(since)) };
}

/** Also escapes the control and direction characters that JSON lets pass, which a terminal would obey. */
export function safeJson(value: unknown): string {
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escaped);
}

/** One array, with a row on each line. */
export async function* asJson(pages: Pages<object>): AsyncGenerator<string> {
  let separator = "\n";
  yield "[";
  for await (const page of pages) {
    if (page.length === 0) continue;
    yield separator + page.map(safeJson).join(",\n");
    separator = ",\n";
  }
  yield "\n]\n";
}

/** Text that a spreadsheet would take for a formula gets an apostrophe in front. */
export async function* asCsv<Row>(
  pages: Pages<Row>,
  columns: (keyof Row & string)[],
): AsyncGenerator<string> {
  const { stringify } = await import("csv-stringify/sync");
  const cast = { string: printable, object: safeJson };
  yield stringify([columns]);
  for await (const page of pages)
    yield stringify(page, { columns, cast, escape_formulas: true, quoted_string: true });
}

/** Waits for a slow reader, and stops when it has gone. */
export async function printAll(texts: AsyncIterable<string | Uint8Array>): Promise<void> {
  try {
    await pipeline(texts, process.stdout);
  } catch (error) {
    if ((error as { code?: string }).code !== "EPIPE") throw error;
  }
}
