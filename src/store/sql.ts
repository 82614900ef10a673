/** SQL with a `?` for each value, in the subset that SQLite and PostgreSQL share. */
export class Sql {
  constructor(
    readonly text: string,
    readonly values: (string | number | Uint8Array | null)[] = [],
  ) {}
}

type Part = Sql | string | number | Uint8Array | null | undefined;

// PostgreSQL refuses NUL, UTF-8 has no form for half a character, and decoders drop a leading byte order mark.
// Each is stored as the mark and four hex digits.
const MARK = "\u0001";
const UNSTORABLE = new RegExp(`[\0${MARK}\ufeff\\p{Surrogate}]`, "gu");
const ESCAPED = new RegExp(`${MARK}(.{4})`, "g");

const escapeText = (text: string): string =>
  text.replace(UNSTORABLE, (unit) => MARK + unit.charCodeAt(0).toString(16).padStart(4, "0"));

/** Gives the text of rows back as it was before `sql` bound it. */
export function unescapeRows<Row>(rows: Record<string, unknown>[]): Row[] {
  for (const row of rows) {
    for (const column in row) {
      const value = row[column];
      if (typeof value !== "string" || !value.includes(MARK)) continue;
      row[column] = value.replace(ESCAPED, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
    }
  }
  return rows as Row[];
}

/** Interpolated values are bound, and interpolated `Sql` is spliced in. */
export function sql(strings: TemplateStringsArray, ...parts: Part[]): Sql {
  let text = strings[0] ?? "";
  const values: Sql["values"] = [];
  for (const [index, part] of parts.entries()) {
    if (part instanceof Sql) values.push(...part.values);
    else values.push(typeof part === "string" ? escapeText(part) : (part ?? null));
    text += (part instanceof Sql ? part.text : "?") + strings[index + 1];
  }
  return new Sql(text, values);
}

export function joinSql(parts: Sql[], separator: string): Sql {
  return new Sql(
    parts.map((part) => part.text).join(separator),
    parts.flatMap((part) => part.values),
  );
}

/** A cast keeps SQLite from compiling the statement again for each run, as it does for a bare `LIMIT ?`. */
export const limitTo = (count: number): Sql => sql`LIMIT CAST(${count} AS bigint)`;
