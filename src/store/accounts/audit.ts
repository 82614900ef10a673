// The audit log. Its rows are only ever added, and outlive their sessions.
import { type Redact, redactor } from "../../system/secrets.ts";
import type { AuditEvent, AuditRecord, AuditSubject, TimedEvent } from "../../wire/serving/audit.ts";
import { clip } from "../../wire/text.ts";
import type { Driver } from "../driver.ts";
import { joinSql, limitTo, type Sql, sql } from "../sql.ts";
import type { AuditStore } from "./types.ts";

const PAGE_ROWS = 1000;
const MAX_NAME = 200;
const MAX_TEXT = 2000;
const MAX_DETAILS = 8000;

export const auditRedactor = (secrets: string[]): Redact => redactor(secrets, MAX_TEXT);

function serialize(details: AuditEvent["details"], redact: Redact): string | undefined {
  const json = details && redact(details);
  if (!json || json === "{}") return undefined;
  // Quoting can double its length.
  return json.length <= MAX_DETAILS ? json : JSON.stringify({ clipped: clip(json, MAX_DETAILS / 2 - 10) });
}

/** `session` is a query that gives the `owner`, `bundle` and `id` of the session that the events are of. */
export function insertAudit(session: Sql, events: TimedEvent[], redact: Redact): Sql[] {
  if (events.length === 0) return [];
  const rows = events.map(
    ({ time, protocol, kind, name, call, decision, decidedBy, details }) => sql`
      (CAST(${time} AS bigint), ${protocol}, ${kind}, ${name && clip(name, MAX_NAME)},
        ${call && clip(call, MAX_NAME)}, ${decision}, ${decidedBy}, ${serialize(details, redact)})`,
  );
  // One statement, since PostgreSQL would run several in any order.
  return [
    sql`
      INSERT INTO ab_audit
        (owner, bundle, session, occurred_at, protocol, kind, name, call, decision, decided_by, details)
      SELECT owner, bundle, id, events.* FROM (${session}) AS session, (VALUES ${joinSql(rows, ",")}) AS events`,
  ];
}

export const knownSession = ({ user, bundle = "", session }: AuditSubject): Sql =>
  sql`SELECT ${user} AS owner, ${bundle} AS bundle, CAST(${session} AS text) AS id`;

type Row = Omit<AuditRecord, "details"> & { serial: number; details: string | null };

function recordOf({ serial: _, details, ...row }: Row): AuditRecord {
  const columns = Object.entries({ ...row, details: details && JSON.parse(details) });
  return Object.fromEntries(columns.filter(([, value]) => value !== null)) as unknown as AuditRecord;
}

export function auditStore(driver: Driver, redact: Redact): AuditStore {
  return {
    async record(subject, event) {
      await driver.transaction(insertAudit(knownSession(subject), [{ ...event, time: Date.now() }], redact));
    },

    async *read({ user, since = 0 }) {
      let last: Pick<Row, "time" | "serial"> | undefined = { time: since, serial: 0 };
      while (last) {
        const conditions = [sql`occurred_at >= ${last.time}`];
        conditions.push(sql`(occurred_at > ${last.time} OR serial > ${last.serial})`);
        if (user !== undefined) conditions.push(sql`owner = ${user}`);
        const rows: Row[] = await driver.query(sql`
          SELECT serial, occurred_at AS time, owner AS "user", nullif(bundle, '') AS bundle, session, protocol,
            kind, name, call, decision, decided_by AS "decidedBy", details
          FROM ab_audit WHERE ${joinSql(conditions, " AND ")}
          ORDER BY occurred_at, serial ${limitTo(PAGE_ROWS)}`);
        if (rows.length > 0) yield rows.map(recordOf);
        last = rows[PAGE_ROWS - 1];
      }
    },
  };
}
