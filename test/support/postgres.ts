// A PostgreSQL of the test's own, on loopback, from the system's package. Use it under `describeWith("initdb")`.

import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { $, SQL } from "bun";
import { signalGroup, spawnChild } from "../../src/system/children.ts";
import { until } from "./ab.ts";
import { freePort } from "./processes.ts";
import { findProgram } from "./programs.ts";

export const PASSWORD = "made-up-password";

/** PostgreSQL refuses to run as root. */
const IS_ROOT = process.getuid() === 0;
export const UNPRIVILEGED = IS_ROOT ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] : [];

/**
 * Call `remove` when done. `settings` are PostgreSQL's own; without fsync it still survives a restart.
 * `wrapper` is a command for the server to run under.
 */
export async function startPostgres(settings = { fsync: "off" }, wrapper = []) {
  const folder = mkdtempSync(join(tmpdir(), "ab-postgres-"));
  await Bun.write(join(folder, "password"), PASSWORD);
  if (IS_ROOT) await $`chown -R 65534:65534 ${folder}`;
  const port = freePort();
  const urlOf = (database) => `postgres://ab:${PASSWORD}@127.0.0.1:${port}/${database}`;
  const run = (program, args, under = []) =>
    spawnChild(
      [...UNPRIVILEGED, ...under, join(dirname(findProgram("initdb")), program), "-D", "data", ...args],
      {
        cwd: folder,
        env: { PATH: process.env.PATH },
        stdout: "ignore",
        stderr: Bun.file(join(folder, "log")),
      },
    );
  const failure = async () => new Error(`PostgreSQL failed:\n${await Bun.file(join(folder, "log")).text()}`);
  let server: Bun.Subprocess;
  let databases = 0;

  async function query(text, url = urlOf("postgres")) {
    await using client = new SQL(url, { max: 1 });
    return await client.unsafe(text);
  }

  async function start() {
    const all = {
      port,
      listen_addresses: "127.0.0.1",
      unix_socket_directories: folder,
      max_connections: 300,
    };
    const args = Object.entries({ ...all, ...settings }).map(([name, value]) => `--${name}=${value}`);
    server = run("postgres", args, wrapper);
    await until(async () => {
      if (server.exitCode !== null) throw await failure();
      return query("SELECT 1").catch(() => false);
    });
  }

  /** `SIGINT` is a fast shutdown, and `SIGQUIT` a crash. */
  async function stop(signal = "SIGINT") {
    if (server.exitCode === null) signalGroup(server.pid, signal);
    await server.exited;
  }

  const init = [
    "--username=ab",
    "--pwfile=password",
    "--auth=md5",
    "--encoding=UTF8",
    "--no-locale",
    "--no-sync",
  ];
  if ((await run("initdb", init).exited) !== 0) throw await failure();
  await start();

  return {
    /** Holds the server's socket. */
    folder,
    port,
    query,
    start,
    stop,
    async restart(signal = "SIGINT") {
      await stop(signal);
      await start();
    },
    /** Writes files into `data`, as the server's own, and restarts it. */
    async configure(files) {
      for (const [name, text] of Object.entries(files)) {
        const path = join(folder, "data", name);
        writeFileSync(path, text, { mode: 0o600 });
        if (IS_ROOT) chownSync(path, 65534, 65534);
      }
      await stop();
      await start();
    },
    /** The URL of a new, empty database. */
    async createDatabase() {
      const name = `test${++databases}`;
      await query(`CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async remove() {
      await stop("SIGQUIT");
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
