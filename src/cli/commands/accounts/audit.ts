import type { AuditRecord } from "../../../wire/serving/audit.ts";
import { clip } from "../../../wire/text.ts";
import { command } from "../../command.ts";
import { tell } from "../../output.ts";
import { withStore } from "../../stored.ts";
import { cellOf, padded } from "../../table.ts";
import { asCsv, asJson, filterOf, printAll, REPORT_FLAGS, safeJson } from "./report.ts";

type Row = Omit<AuditRecord, "time"> & { time: string };

const COLUMNS: (keyof Row)[] = [
  "time",
  "user",
  "bundle",
  "session",
  "protocol",
  "kind",
  "name",
  "call",
  "decision",
  "decidedBy",
  "details",
];

const HEADER = ["TIME", "USER", "BUNDLE", "PROTOCOL", "KIND", "NAME", "DECISION", "BY", "DETAILS"];
const SHOWN_DETAILS = 120;

function cellsOf({ time, user, bundle, protocol, kind, name, decision, decidedBy, details }: Row): string[] {
  const shown = details && clip(safeJson(details), SHOWN_DETAILS);
  const cells = [`${time.slice(0, 19)}Z`, user, bundle, protocol, kind, name, decision, decidedBy, shown];
  return cells.map((cell) => cellOf(cell ?? ""));
}

/** A column widens when a later page needs it to. */
async function* asTable(pages: AsyncIterable<Row[]>): AsyncGenerator<string> {
  const widths = HEADER.map(() => 0);
  let header = [HEADER];
  for await (const page of pages) {
    const rows = [...header, ...page.map(cellsOf)];
    header = [];
    for (const [at, width] of widths.entries()) {
      widths[at] = Math.max(width, ...rows.map((row) => Bun.stringWidth(row[at] ?? "")));
    }
    const lines = rows.map((row) => row.map((cell, at) => padded(cell, widths[at] ?? 0)).join("  "));
    yield lines.map((line) => `${line.trimEnd()}\n`).join("");
  }
  if (header.length > 0) tell("No audit records.");
}

async function* withIsoTimes(pages: AsyncIterable<AuditRecord[]>): AsyncGenerator<Row[]> {
  for await (const page of pages)
    yield page.map((row) => ({ ...row, time: new Date(row.time).toISOString() }));
}

export default command({
  name: "audit",
  description: "Show who did what, and who decided it",
  flags: REPORT_FLAGS,
  run(values) {
    const filter = filterOf(values);
    return withStore(values.store, ({ audit }) => {
      const pages = withIsoTimes(audit.read(filter));
      if (values.json) return printAll(asJson(pages));
      return printAll(values.csv ? asCsv(pages, COLUMNS) : asTable(pages));
    });
  },
});
