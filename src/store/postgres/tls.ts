// libpq's `sslmode` and certificate files, as Bun's options.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { SQL, TLSOptions } from "bun";
import { describeError, Failure } from "../../wire/failure.ts";

type Way = SQL.PostgresOrMySQLOptions["tls"];

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

const DEFAULT_FILES = {
  sslrootcert: "root.crt",
  sslcrl: "root.crl",
  sslcert: "postgresql.crt",
  sslkey: "postgresql.key",
};

type Settings = Partial<
  Record<keyof typeof DEFAULT_FILES | "sslmode" | "sslpassword" | "ssl_min_protocol_version", string>
>;

/** Nothing older than 1.2 is accepted in any case. */
const TLS_1_3 = 0x304;

function readFile(settings: Settings, keyword: keyof typeof DEFAULT_FILES): string | undefined {
  const { APPDATA } = process.env;
  const folder = APPDATA ? join(APPDATA, "postgresql") : join(homedir(), ".postgresql");
  const path = settings[keyword] ?? join(folder, DEFAULT_FILES[keyword]);
  if (!settings[keyword] && !existsSync(path)) return undefined;
  try {
    const text = readFileSync(path, "utf8");
    if (text.includes("-----BEGIN ")) return text;
    throw new Error(`${path} is not in PEM format`);
  } catch (error) {
    throw new Failure("USAGE", `cannot read the store's ${keyword}: ${describeError(error)}`, {
      hint: `Name a PEM file with ${keyword} in the URL, or with PG${keyword.toUpperCase()}.`,
    });
  }
}

/** What to try, in order. */
export function tlsWays(settings: Settings): Way[] {
  const trustsSystem = settings.sslrootcert === "system";
  const mode = settings.sslmode ?? (trustsSystem ? "verify-full" : "prefer");
  if (!MODES.includes(mode) || (trustsSystem && mode !== "verify-full")) {
    throw new Failure("USAGE", `the store's sslmode cannot be "${mode}"`, {
      hint: trustsSystem
        ? "sslrootcert=system needs sslmode=verify-full."
        : `Use one of ${MODES.join(", ")}.`,
    });
  }
  if (mode === "disable") return ["disable"];

  const cert = readFile(settings, "sslcert");
  const minVersion = settings.ssl_min_protocol_version?.toLowerCase() === "tlsv1.3" && TLS_1_3;
  const client: TLSOptions = {
    ...(cert && { cert, key: readFile(settings, "sslkey"), passphrase: settings.sslpassword }),
    ...(minVersion && { minVersion }),
  };
  const unverified = { ...client, rejectUnauthorized: false };
  // These two would go on in plain text if a certificate failed, so checking it gains nothing.
  if (mode === "allow") return ["disable", unverified];
  // Bun's own "prefer" asks anew at each connection, but takes no options.
  if (mode === "prefer") return [cert || minVersion ? unverified : "prefer", "disable"];

  const ca = trustsSystem ? undefined : readFile(settings, "sslrootcert");
  if (mode === "require" && !ca) return [unverified];
  const verified = { ...client, ca, crl: readFile(settings, "sslcrl"), rejectUnauthorized: true };
  const anyName = { checkServerIdentity: () => undefined };
  return [mode === "verify-full" ? verified : { ...verified, ...anyName }];
}
