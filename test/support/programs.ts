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

export const describeWith = (program, title, body) =>
  describeIf(findProgram(program), `${program}: sudo ${installCommand([program])}`, title, body);

/** Without what it needs, a suite is skipped by name, or fails in CI. */
export function describeIf(isThere, needs, title, body) {
  if (isThere) return describe(title, body);
  const reason = `"${title}" needs ${needs}`;
  if (!process.env.CI) console.warn(`Skipped: ${reason}`);
  test.skipIf(!process.env.CI)(reason, () => {
    throw new Error(reason);
  });
}
