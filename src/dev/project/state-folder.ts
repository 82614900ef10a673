// `.agent-bundle/`, where the one server that owns a folder keeps its epochs, store and endpoints.

import { lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEV_STATE } from "../../bundle/files.ts";
import { makePrivateFolder, writePrivateFile } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";

export function statePaths(projectRoot: string): StatePaths {
  const folder = join(projectRoot, DEV_STATE);
  return {
    folder,
    lock: join(folder, "dev.lock"),
    epochs: join(folder, "epochs"),
    installs: join(folder, "installs"),
    store: join(folder, "store.db"),
    receipts: join(folder, "hook-receipts.json"),
    proxy: join(folder, "host-mcp.json"),
  };
}

export type StatePaths = Record<
  "folder" | "lock" | "epochs" | "installs" | "store" | "receipts" | "proxy",
  string
>;

/** What an endpoint file holds. */
export interface Endpoint {
  url: string;
  token: string;
}

interface Owner {
  version: 1;
  pid: number;
  /** Absent while it is starting. */
  port?: number;
}

export interface FolderClaim {
  /** Says where the server listens: to hook wrappers, to `ab dev proxy`, and to a second `ab dev`. */
  publish(url: URL, tokens: { receipts: string; proxy: string }): void;
  /** Leaves only the store. */
  release(): void;
}

function readOwner(path: string): Partial<Owner> {
  try {
    return { ...JSON.parse(readFileSync(path, "utf8")) };
  } catch {
    // A lock that was cut short, or has just been released, has no owner.
    return {};
  }
}

/** A process id alone may have passed to another program, so the owner's port has to answer too. */
async function isAlive({ pid = 0, port }: Partial<Owner>): Promise<boolean> {
  if (!(pid > 0) || pid === process.pid) return false;
  try {
    process.kill(pid, 0);
    if (port) (await Bun.connect({ hostname: "127.0.0.1", port, socket: { data() {} } })).end();
    return true;
  } catch {
    return false;
  }
}

async function takeLock(path: string): Promise<void> {
  const own: Owner = { version: 1, pid: process.pid };
  try {
    return writeFileSync(path, JSON.stringify(own), { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as ErrnoException).code !== "EEXIST") throw error;
  }
  const owner = readOwner(path);
  if (await isAlive(owner)) {
    const where = owner.port ? ` at http://127.0.0.1:${owner.port}` : "";
    throw new Failure("DEV_LOCKED", `\`ab dev\` already serves this folder${where} (process ${owner.pid})`, {
      hint: "Use that one, or stop it first.",
    });
  }
  // Another server may have taken over while this one looked.
  if (Bun.deepEquals(readOwner(path), owner)) rmSync(path, { force: true });
  return takeLock(path);
}

export async function claimFolder(paths: StatePaths): Promise<FolderClaim> {
  if (lstatSync(paths.folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    const hint = "Remove it: `ab dev` keeps its builds there, and deletes them again.";
    throw new Failure("DEV_FOLDER", `${paths.folder} is a file or a link, not a folder`, { hint });
  }
  makePrivateFolder(paths.folder);
  await takeLock(paths.lock);

  const remove = (...targets: string[]): void => {
    for (const target of targets) rmSync(target, { recursive: true, force: true });
  };
  const leftovers = [paths.receipts, paths.proxy, paths.installs, paths.epochs];
  remove(...leftovers);
  writePrivateFile(join(paths.folder, ".gitignore"), "*\n");
  const release = (): void => {
    process.off("exit", release);
    remove(...leftovers, paths.lock);
  };
  // A second Ctrl-C does not wait for the server to stop.
  process.on("exit", release);
  return {
    release,
    publish({ origin: url, port }, tokens) {
      const owner: Owner = { version: 1, pid: process.pid, port: Number(port) };
      writePrivateFile(paths.lock, JSON.stringify(owner));
      writePrivateFile(paths.receipts, JSON.stringify({ url, token: tokens.receipts } satisfies Endpoint));
      writePrivateFile(paths.proxy, JSON.stringify({ url, token: tokens.proxy } satisfies Endpoint));
    },
  };
}
