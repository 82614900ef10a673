// The authorities that commands trust. A company's may be in the system's store, which npm and pip do not read, or
// in a file that the sandbox does not show.
import { existsSync, readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { CERTIFICATE_FILES, type Environment, expandHome } from "../../system/environment.ts";
import { describeError } from "../../wire/failure.ts";
import type { Audience, Certificates } from "./types.ts";

/** Of Debian, Red Hat and SUSE. */
const SYSTEM_STORES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
];

/** Only these are taken from a file, which may also hold a private key. */
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Enough for the programs that bring authorities of their own. */
const OWN_STORES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"];

/** The others would override a file that npm's or git's settings name, so they are set only if they add something. */
const variablesFor = (env: Environment): string[] =>
  CERTIFICATE_FILES.some((name) => env[name]) ? CERTIFICATE_FILES : OWN_STORES;

export function trustedCertificates(env: Environment, report: Audience["report"]): Certificates {
  function read(path: string, origin: string): string[] {
    try {
      return readFileSync(expandHome(path), "utf8").match(CERTIFICATE) ?? [];
    } catch (error) {
      report(`The certificates of ${origin} cannot be read: ${describeError(error)}`);
      return [];
    }
  }
  const store = SYSTEM_STORES.find(existsSync);
  const named = CERTIFICATE_FILES.flatMap((name) => (env[name] ? read(env[name], name) : []));
  const all = new Set([...(store ? read(store, "the system") : rootCertificates), ...named]);
  return { pem: `${[...all].join("\n")}\n`, variables: variablesFor(env) };
}
