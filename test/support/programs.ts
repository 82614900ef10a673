import { describe, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Launchers of the real hosts and MCP servers in test/programs. */
export const PROGRAMS_BIN = join(import.meta.dir, "../programs/node_modules/.bin");

/** System programs, with the Debian package of each. */
export const PROGRAMS = {
  bwrap: "bubblewrap",
  chromium: "chromium",
  "docker-registry": "docker-registry",
  initdb: "postgresql",
  git: "git",
  curl: "curl",
  jq: "jq",
  nginx: "nginx-light",
  openssl: "openssl",
  pgbouncer: "pgbouncer",
  python3: "python3-venv",
  socat: "socat",
  strace: "strace",
};

const POSTGRES = "/usr/lib/postgresql";

export function findProgram(name) {
  // Debian keeps PostgreSQL's server programs, and PgBouncer, off a user's PATH.
  const postgres = existsSync(POSTGRES) ? readdirSync(POSTGRES).map((v) => join(POSTGRES, v, "bin")) : [];
  return Bun.which(name, { PATH: [...postgres, process.env.PATH, "/usr/sbin"].join(delimiter) });
}

export const installCommand = (names) => `apt-get install -y ${names.map((n) => PROGRAMS[n]).join(" ")}`;

/** A suite that needs a system program. Without it the suite is skipped by name, or fails in CI. */
export function describeWith(program, title, body) {
  if (findProgram(program)) return describe(title, body);
  const reason = `"${title}" needs ${program}: sudo ${installCommand([program])}`;
  if (!process.env.CI) console.warn(`Skipped: ${reason}`);
  test.skipIf(!process.env.CI)(reason, () => {
    throw new Error(reason);
  });
}
