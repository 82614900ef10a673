// Debian's docker-registry on loopback, and what the tests of fetched bundles share.
import { expect } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { makeBundle, runAb, scratch, spawnAb, until } from "../../support/ab.ts";
import { findProgram } from "../../support/programs.ts";

export const PASSWORD = "made:up-pa55word";
export const BASIC = `Basic ${btoa(`ann:${PASSWORD}`)}`;

export const listen = (fetch, options = {}) =>
  Bun.serve({ hostname: "127.0.0.1", port: 0, fetch, ...options });

/** `auth` and `tls` are sections of the registry's configuration. */
export async function startRegistry({ auth, tls } = {}) {
  const folder = scratch();
  const config = { version: "0.1", storage: { filesystem: { rootdirectory: folder } }, auth };
  const log = { accesslog: { disabled: true } };
  await Bun.write(
    join(folder, "config.yml"),
    JSON.stringify({ ...config, log, http: { addr: "127.0.0.1:0", tls } }),
  );
  const child = spawnAb(["serve", join(folder, "config.yml")], {
    binary: findProgram("docker-registry"),
    stderr: Bun.file(join(folder, "log")),
  });
  const [, host] = await until(() =>
    /listening on (127\.0\.0\.1:\d+)/.exec(readFileSync(join(folder, "log"), "utf8")),
  );
  return { host, folder, stop: () => child.kill("SIGKILL") && child.exited };
}

export async function makeCertificate() {
  const folder = scratch();
  const [key, certificate] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1,DNS:bundles.test"];
  await $`openssl req -x509 -newkey rsa:2048 -nodes -keyout ${key} -out ${certificate} ${subject}`.quiet();
  return { key, certificate };
}

export async function archiveOf(files) {
  const out = join(scratch(), "bundle.tgz");
  await runAb(["pack", makeBundle(files), "--out", out]);
  const bytes = readFileSync(out);
  return { bytes, digest: Bun.CryptoHasher.hash("sha256", bytes, "hex") };
}

/** Every file under a home's `.ab`, and any folder in its cache of bundles. */
export function keptIn(home) {
  const root = join(home, ".ab");
  const entries = existsSync(root) ? readdirSync(root, { recursive: true, withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isFile() || entry.parentPath.endsWith("/bundles"))
    .map((entry) => join(entry.parentPath, entry.name));
}

/** Runs `ab inspect`, which must fail, in a new home. */
export async function refusal(address, env = {}) {
  const HOME = scratch();
  const { code, stderr } = await runAb(["inspect", address], { env: { HOME, ...env } });
  return { code, stderr, kept: keptIn(HOME) };
}

export const refused = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern), kept: [] });

export async function inspect(address, env) {
  const { stdout, stderr } = await runAb(["inspect", address, "--json"], { env });
  if (!stdout) throw new Error(stderr);
  return { ...JSON.parse(stdout).resolved, stderr };
}
