const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** The milliseconds in a text such as `90m` or `30d`, or undefined if it is no such text. */
export function parseDuration(text: string): number | undefined {
  const [, count, unit = ""] = /^(\d{1,6})([smhdw])$/.exec(text) ?? [];
  return Number(count) * (UNIT_SECONDS[unit] ?? 0) * 1000 || undefined;
}
