// Private workspaces on disk. All that is known about them is kept there, so that replicas can share them.
//
//   workspaces/<owner>/files     what the model works in
//   workspaces/<owner>/created   an empty file, whose time starts the ttl
//   conversations/<id>/seen      the creation time of the workspace that the conversation last used
//   conversations/<id>/output    tool output that was too long
//   conversations/<id>/sandbox   there while commands have left something running or in /tmp
//   conversations/<id>/servers   what MCP servers keep for a conversation that is apart from its user's others
//   servers/<user>/files         what they keep for a user, which no ttl ends; `created` lies beside it
//   users/<user>/<id>            an empty file for each conversation, so that a user's files can be counted
//   ../tmp/*-<user>-*            the /tmp of a conversation's sandboxes
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { newId, sha256 } from "../system/ids.ts";
import { makePrivateFolder, writePrivateFile } from "../system/private-files.ts";
import type { TemporaryPlace } from "./backends/temporary.ts";
import type { Holdings } from "./limits/quota.ts";
import { inspect } from "./paths.ts";
import { removeFolder } from "./remove.ts";
import type { Owner } from "./types.ts";

const VERSION = "v1";
const SHARED_KINDS = ["workspaces", "servers"];

/** Names come from clients and bundles, so only their digest ever forms a path. */
const digest = (...names: string[]): string => sha256(JSON.stringify(names)).slice(0, 32);

const listFolder = (folder: string): string[] =>
  inspect(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

function moveTo(trash: string, folder: string): void {
  if (!inspect(folder)) return;
  makePrivateFolder(trash);
  try {
    renameSync(folder, join(trash, newId("old")));
  } catch (error) {
    // Another replica was quicker.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

export function makeDatedFolder(folder: string): void {
  makePrivateFolder(folder);
  // Opening it to append leaves its time alone, so replicas that race agree.
  writeFileSync(join(dirname(folder), "created"), "", { flag: "a" });
}

export class PrivateFolders {
  readonly #base: string;
  readonly #bundle: string;
  readonly #ttl: number;

  constructor(folder: string, bundleKey: string, ttl = Number.POSITIVE_INFINITY) {
    this.#base = join(folder, VERSION);
    this.#bundle = bundleKey;
    this.#ttl = ttl;
  }

  #under(kind: string): string {
    return join(this.#base, digest(this.#bundle).slice(0, 16), kind);
  }

  root(...owner: string[]): string {
    return join(this.#under("workspaces"), digest(...owner), "files");
  }

  conversation(user: string, sessionId: string): string {
    return join(this.#under("conversations"), digest(user, sessionId));
  }

  /** Where MCP servers keep a user's data, or with `sessionId` that of one conversation. */
  servers(user: string, sessionId?: string): string {
    return sessionId
      ? join(this.conversation(user, sessionId), "servers")
      : join(this.#under("servers"), digest(user), "files");
  }

  /** With the workspaces, so that it counts with them and cannot fill the machine's own. */
  temporary(user: string): TemporaryPlace {
    return { folder: join(this.#base, "tmp"), label: digest(this.#bundle, user) };
  }

  #entryOf({ user, sessionId }: Owner): string {
    return join(this.#under("users"), digest(user), basename(this.conversation(user, sessionId)));
  }

  /** From now on, the conversation's files count as its user's. */
  register(owner: Owner): void {
    if (!inspect(this.#entryOf(owner))) writePrivateFile(this.#entryOf(owner), "");
  }

  holdings(user: string): Holdings {
    const { folder, label } = this.temporary(user);
    const folders = (): string[] => [
      dirname(this.root(user)),
      this.servers(user),
      ...this.#list(join("users", digest(user))).flatMap((entry) =>
        ["workspaces", "conversations"].map((kind) => join(this.#under(kind), basename(entry))),
      ),
      ...listFolder(folder).filter((path) => path.includes(label)),
    ];
    return { volume: this.#base, folders: () => folders().filter(inspect) };
  }

  #createdAt(root: string): number | undefined {
    return inspect(join(dirname(root), "created"))?.mtimeMs;
  }

  isExpired(root: string): boolean {
    return Date.now() - (this.#createdAt(root) ?? Date.now()) >= this.#ttl;
  }

  create(root: string, conversation: string): void {
    makeDatedFolder(root);
    const seen = join(conversation, "seen");
    if (Number.isFinite(this.#ttl) && !inspect(seen)) writePrivateFile(seen, String(this.#createdAt(root)));
  }

  /** True once, after the workspace that a conversation used has expired. */
  takeLoss(root: string, conversation: string): boolean {
    const seen = join(conversation, "seen");
    if (!Number.isFinite(this.#ttl) || !inspect(seen)) return false;
    if (!this.isExpired(root) && readFileSync(seen, "utf8") === String(this.#createdAt(root))) return false;
    rmSync(seen, { force: true });
    return true;
  }

  /** Frees the name at once, so that a new workspace can take it while this one is being deleted. */
  retire(root: string): void {
    moveTo(this.#under("trash"), dirname(root));
  }

  #list(kind: string): string[] {
    return listFolder(this.#under(kind));
  }

  expired(): string[] {
    return this.#list("workspaces")
      .map((folder) => join(folder, "files"))
      .filter((root) => this.isExpired(root));
  }

  async emptyTrash(): Promise<void> {
    for (const folder of this.#list("trash")) await removeFolder(folder);
  }

  /** Deletes what belongs to one conversation alone. */
  async discard({ user, sessionId }: Owner): Promise<void> {
    this.retire(this.root(user, sessionId));
    rmSync(this.#entryOf({ user, sessionId }), { force: true });
    await Promise.all([this.emptyTrash(), removeFolder(this.conversation(user, sessionId))]);
  }
}

export const defaultFolder = (home: string): string => join(home, "workspaces");

/** For when the bundle is not running, and may be gone. */
export function discardWorkspace(folder: string, bundleKey: string, owner: Owner): Promise<void> {
  return new PrivateFolders(folder, bundleKey).discard(owner);
}

const bundlesIn = (folder: string): string[] =>
  listFolder(join(folder, VERSION)).filter((path) => inspect(path)?.isDirectory());

export const hasWorkspaces = (folder: string): boolean => bundlesIn(folder).length > 0;

/** The folders that a user's sessions share, each named by its kind and the digest of its bundle. */
export const sharedFolders = (folder: string, user: string): { name: string; root: string }[] =>
  bundlesIn(folder).flatMap((bundle) =>
    SHARED_KINDS.map((kind) => ({
      name: `${kind}/${basename(bundle)}`,
      root: join(bundle, kind, digest(user), "files"),
    })),
  );

/** Deletes all that was made for a user up to a time, for any bundle. */
export async function discardUser(folder: string, user: string, time = Infinity): Promise<void> {
  const isOld = (path: string): boolean => (inspect(path)?.mtimeMs ?? 0) < time + 1;
  for (const bundle of bundlesIn(folder)) {
    const trash = join(bundle, "trash");
    for (const shared of SHARED_KINDS.map((kind) => join(bundle, kind, digest(user))))
      if (isOld(join(shared, "created"))) moveTo(trash, shared);
    for (const entry of listFolder(join(bundle, "users", digest(user))).filter(isOld)) {
      for (const kind of ["workspaces", "conversations"]) moveTo(trash, join(bundle, kind, basename(entry)));
      rmSync(entry, { force: true });
    }
    for (const retired of listFolder(trash)) await removeFolder(retired);
  }
  // A server that was killed has left its sandboxes' /tmp.
  const { keepSwept } = await import("./backends/temporary.ts");
  await keepSwept(join(folder, VERSION, "tmp"));
}
