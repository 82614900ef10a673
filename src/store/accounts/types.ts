import type { Usage } from "../../wire/content.ts";
import type { AuditEvent, AuditRecord, AuditSubject } from "../../wire/serving/audit.ts";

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

export type Grouping = "user" | "bundle" | "model" | "day";

export interface UsageTotal extends Usage {
  /** The user, bundle or model, or the day as `2030-01-31`. */
  key: string;
  calls: number;
  /** Calls that used tokens at no known price. `costUsd` leaves them out. */
  unpricedCalls: number;
}

export interface UsageStore {
  /** In the order of their keys. */
  totals(by: Grouping, filter: AccountFilter): Promise<UsageTotal[]>;
  /** US dollars on the day of `time`, with the estimates for what a provider left uncounted. */
  spent(user: string, time: number): Promise<number>;
}
