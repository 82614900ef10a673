// The audit log. Its rows are only ever added, and outlive their sessions.
import { maskSecretShapes } from "../../system/secrets.ts";
import type { AuditEvent, AuditRecord, AuditSubject, TimedEvent } from "../../wire/audit.ts";
import { clip } from "../../wire/text.ts";
import type { Driver } from "../driver.ts";
import { joinSql, limitTo, type Sql, sql } from "../sql.ts";

export interface AccountFilter {
  user?: string;
  /** Unix milliseconds. */
  since?: number;
}

export interface AuditStore {
  /** For what happens outside a turn, such as a login. A turn's own records are stored with its events. */
  record(subject: AuditSubject, event: AuditEvent): Promise<void>;
  /** Oldest first, a page at a time. */
  read(filter: AccountFilter): AsyncGenerator<AuditRecord[]>;
}

const PAGE_ROWS = 1000;
const MAX_NAME = 200;
const MAX_TEXT = 2000;
const MAX_DETAILS = 8000;

/** Takes the operator's secrets out of a text. */
export type Mask = (text: string) => string;

function serialize(details: AuditEvent["details"], mask: Mask): string | undefined {
  // The first cut is generous, so that neither a huge text is searched nor half a secret left.
  const safe = (text: string, field: string): string =>
    clip(maskSecretShapes(mask(clip(text, MAX_TEXT * 4)), field), MAX_TEXT);
  const json = JSON.stringify(details, (field, value) =>
    typeof value === "string" ? safe(value, field) : value,
  );
  if (!details || json === "{}") return undefined;
  // Quoting can double its length.
  return json.length <= MAX_DETAILS ? json : JSON.stringify({ clipped: clip(json, MAX_DETAILS / 2 - 10) });
}

/** `session` is a query that gives the `owner`, `bundle` and `id` of the session that the events are of. */
export function insertAudit(session: Sql, events: TimedEvent[], mask: Mask): Sql[] {
  if (events.length === 0) return [];
  const rows = events.map(
    ({ time, protocol, kind, name, call, decision, decidedBy, details }) => sql`
      (CAST(${time} AS bigint), ${protocol}, ${kind}, ${name && clip(name, MAX_NAME)},
        ${call && clip(call, MAX_NAME)}, ${decision}, ${decidedBy}, ${serialize(details, mask)})`,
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

export function auditStore(driver: Driver, mask: Mask): AuditStore {
  return {
    async record(subject, event) {
      await driver.transaction(insertAudit(knownSession(subject), [{ ...event, time: Date.now() }], mask));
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
