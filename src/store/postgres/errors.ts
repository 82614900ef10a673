import { SQL } from "bun";
import { describeError } from "../../wire/failure.ts";
import { FULL_HINT } from "../driver.ts";

export const POOLED = "AB_POOLED";
export const DISK_FULL = "53100";

/** The SQLSTATE if the server gave one, and otherwise the client's own code. */
export const codeOf = (error: unknown): string =>
  String((error instanceof SQL.PostgresError && error.errno) || (error as { code?: string }).code);

/** The code alone is not enough: PgBouncer gives all of its errors the state 08P01. */
export const summaryOf = (error: unknown): string => `${codeOf(error)} ${describeError(error)}`;

const HINTS: [error: RegExp, hint: string][] = [
  [
    new RegExp(`^${POOLED}`),
    "A pooler in transaction or statement mode cannot carry the LISTEN and advisory locks that ab relies on. " +
      "Connect to PostgreSQL directly, or set pool_mode = session for this database in PgBouncer.",
  ],
  [
    /^08P01 unsupported startup parameter/,
    "A pooler refuses this setting. Connect to PostgreSQL directly, or add it to PgBouncer's " +
      "ignore_startup_parameters and set it on the role instead, as in ALTER ROLE ab SET jit = off.",
  ],
  [/^08P01 no such database/, "Add the database to the [databases] section of PgBouncer's configuration."],
  [
    /^53300|^08P01 (no more connections|query_wait_timeout)/,
    "Each ab process needs up to 12 connections. Raise the limit of the server, or the pooler's pool size.",
  ],
  [
    /^ERR_TLS_CERT_ALTNAME|^HOSTNAME_MISMATCH/,
    "The server's certificate is for another name. Connect by a name that it lists, or use sslmode=verify-ca.",
  ],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's certificate, or correct this machine's clock."],
  [/^CERT_REVOKED|^\w*CRL/, "Check the server's certificate against the revocation list in sslcrl."],
  [
    /^\w*(SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)|CERT_(UNTRUSTED|SIGNATURE))/,
    "The server's certificate is not from an authority that ab trusts. " +
      "Name that authority's certificate with ?sslrootcert=FILE in the URL, or with PGSSLROOTCERT.",
  ],
  [
    /^ERR_POSTGRES_TLS_NOT_AVAILABLE/,
    "The server offers no TLS. Turn on its ssl setting, or allow plain text with sslmode=prefer.",
  ],
  [
    /^28000 .*certificate|ALERT_(UNKNOWN_CA|.*CERTIFICATE)/,
    "The server wants a client certificate that it trusts. Give one with sslcert and sslkey.",
  ],
  [/ALERT_PROTOCOL_VERSION/, "The server's TLS is older than 1.2, or than ssl_min_protocol_version allows."],
  [/^\w*(SSL|TLS)|OPENSSL/, "TLS could not be set up. Check the files in sslrootcert, sslcert and sslkey."],
  [/^08P01 SSL required/, "The pooler takes only TLS connections. Use sslmode=require or stricter."],
  [
    /^28000 .*pg_hba/,
    "Allow this user, database and address in pg_hba.conf, or use the sslmode that it asks for.",
  ],
  [/^28|^08P01 .*(authentication|no such user)/, "Check the user and password in the URL."],
  [/^3D/, "Create the database first, for example with `createdb`."],
  [/^25006/, "This server is read-only. Connect to the primary."],
  [/^42501/, "The user needs the right to create and change tables in this database."],
  [/^53100/, FULL_HINT],
  [/^(08|57|(?![\dA-Z]{5} ))/, "Check that PostgreSQL is running and can be reached."],
];

export const hintFor = (error: unknown): string | undefined =>
  HINTS.find(([pattern]) => pattern.test(summaryOf(error)))?.[1];
