// A folder of a git repository. The user's own git fetches it, with their logins, proxies and certificates.
import { readdirSync, realpathSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { outputOf, signalGroup, spawnChild } from "../../system/children.ts";
import { isLoopback } from "../../system/host-list.ts";
import { makePrivateFolder, writePrivateFile } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import { clip } from "../../wire/text.ts";
import { PACK_LIST } from "../archive/format.ts";
import { writeArchive } from "../archive/pack.ts";
import { inDraft, unpack } from "../archive/unpack.ts";
import { statOf } from "../files.ts";
import { LIMITS, mebibytes } from "../limits.ts";
import { listFiles } from "../read/contents.ts";
import type { GitAddress } from "./address.ts";
import { ANSWER_SECONDS, unreachable } from "./request.ts";
import type { Version } from "./version.ts";

/** Set when `ab` runs in a hook of another repository. */
const LOCAL_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|(ALTERNATE_)?OBJECT_DIRECTOR\w+|NAMESPACE|SHALLOW_FILE|GRAFT_FILE|PREFIX|QUARANTINE_PATH)$/;

/** The files come out as they were committed, and the repository's attributes start none of the user's filters. */
const ATTRIBUTES = "* -filter -text -ident -working-tree-encoding\n";

const LOGIN_HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$AB_GIT_USERNAME" "$AB_GIT_PASSWORD"; }; f`;
const NO_NETWORK =
  /could not resolve|failed to connect|couldn't connect|connection (refused|reset|timed out)|operation (timed out|too slow)|unreachable|no route|returned error: (429|5\d\d)/i;
const NO_LOGIN = /could not read (username|password)|authentication failed|permission denied \(/i;

export async function findInGit(address: GitAddress, log: Log): Promise<Version> {
  const { name, commit } = address.pin ? { name: address.pin, commit: address.pin } : await lookUp(address);
  return {
    revision: commit,
    download: () =>
      inDraft(async (draft) => {
        const tree = await checkOut(address, name, commit, draft, log);
        // What is committed belongs to the bundle, whatever .gitignore says.
        const files = listFiles(tree, { refuseOutward: true, ignoreFiles: [".abignore"] });
        const archive = join(draft, "bundle.tgz");
        await writeArchive(
          files.filter(({ file }) => file !== PACK_LIST),
          archive,
        );
        return unpack(archive, address.shown);
      }),
  };
}

/** A tag goes before a branch of the same name, as in git. */
async function lookUp(address: GitAddress): Promise<{ name: string; commit: string }> {
  const { url, ref, shown } = address;
  const listing = await inDraft((draft) =>
    git(address, draft, ["ls-remote", "--", url.href, ref, `${ref}^{}`], ANSWER_SECONDS),
  );
  const refs = new Map(listing.split("\n").map((line) => line.split("\t").reverse() as [string, string]));
  for (const name of [ref, `refs/${ref}`, `refs/tags/${ref}`, `refs/heads/${ref}`]) {
    const commit = refs.get(`${name}^{}`) ?? refs.get(name);
    if (commit && /^[\da-f]+$/.test(commit)) return { name, commit };
  }
  const hint = "After #, name a branch, a tag, or a commit by all of its digits.";
  throw new Failure("BUNDLE_NOT_FOUND", `${shown} cannot be fetched: the repository has no ${ref}`, { hint });
}

/** Gives the real path of the bundle's files. */
async function checkOut(
  address: GitAddress,
  name: string,
  commit: string,
  draft: string,
  log: Log,
): Promise<string> {
  const { url, folder, shown } = address;
  const run = (...args: string[]): Promise<string> => git(address, draft, args);
  await run("init", "--bare", "--template=", ...(commit.length > 40 ? ["--object-format=sha256"] : []));
  writePrivateFile(join(draft, "git/info/attributes"), ATTRIBUTES);
  await run("fetch", "--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", "--", url.href, name);

  const root = `${commit}^{commit}:${folder}`;
  const listing = await run("ls-tree", "-r", "-l", "-z", root).catch(() => {
    const problem = `the commit ${commit} ${folder ? `has no folder ${folder}` : "was not sent"}`;
    throw new Failure("BUNDLE_NOT_FOUND", `${shown} cannot be fetched: ${problem}`);
  });
  const entries = [...listing.matchAll(/\d+ (?<type>\w+) \w+ +(?<size>\S+)\t(?<path>[^\0]*)/g)];
  let bytes = 0;
  for (const { type, size, path } of entries.map(({ groups = {} }) => groups)) {
    if (type === "commit") log("warn", `${path} is a submodule, so it is left out`);
    else bytes += Number(size);
  }
  if (bytes > LIMITS.bundleBytes || entries.length > LIMITS.bundleFiles) throw tooLarge(shown);

  const tree = join(draft, "tree");
  makePrivateFolder(tree);
  await run(`--work-tree=${tree}`, "read-tree", "--reset", "-u", "--no-recurse-submodules", root);
  return realpathSync(tree);
}

/** Runs git on the repository in `draft`, and gives its output. */
async function git(address: GitAddress, draft: string, args: string[], seconds?: number): Promise<string> {
  const { url, login, shown } = address;
  const program = Bun.which("git");
  if (!program) throw new Failure("DOWNLOAD_FAILED", `${shown} cannot be fetched: git is not installed`);
  const isLocal = isLoopback(url.hostname);
  const settings = [
    `core.hooksPath=${devNull}`,
    "core.fsmonitor=false",
    "maintenance.auto=false",
    // One pack, whose size can be watched.
    "fetch.unpackLimit=1",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
    ...(isLocal ? ["http.followRedirects=false", "http.proxy="] : []),
    // The user's own helpers would store the login.
    ...(login ? ["credential.helper=", `credential.${url.origin}.helper=${LOGIN_HELPER}`] : []),
  ];
  const child = spawnChild([program, ...settings.flatMap((setting) => ["-c", setting]), ...args], {
    cwd: draft,
    stderr: "pipe",
    timeout: seconds && seconds * 1000,
    env: {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCAL_VARIABLES.test(name))),
      GIT_DIR: join(draft, "git"),
      GIT_ALLOW_PROTOCOL: `https:ssh:file${isLocal ? ":http:git" : ""}`,
      GIT_TERMINAL_PROMPT: "0",
      LC_ALL: "C",
      AB_GIT_USERNAME: login?.username,
      AB_GIT_PASSWORD: login?.password,
    },
  });
  const isOverLimit = (): boolean => bytesIn(join(draft, "git/objects/pack")) > LIMITS.bundleBytes;
  const watch = setInterval(() => isOverLimit() && signalGroup(child.pid, "SIGKILL"), 100);
  const { exitCode, stdout, stderr } = await outputOf(child).finally(() => clearInterval(watch));
  if (isOverLimit()) throw tooLarge(shown);
  if (exitCode === 0) return stdout;

  const said = child.signalCode ? "git got no answer" : clip(stderr.trim().replace(/^fatal: /gm, ""), 600);
  const problem = login?.password ? said.replaceAll(login.password, "***") : said;
  if (child.signalCode || NO_NETWORK.test(problem)) throw unreachable(url.host, problem);
  const hint = NO_LOGIN.test(problem)
    ? "Give git a login for it, in a credential helper or ssh-agent."
    : undefined;
  throw new Failure("DOWNLOAD_FAILED", `${shown} cannot be fetched: ${problem}`, { hint });
}

function bytesIn(folder: string): number {
  const names = statOf(folder) ? readdirSync(folder) : [];
  return names.reduce((sum, name) => sum + (statOf(join(folder, name))?.size ?? 0), 0);
}

function tooLarge(shown: string): Failure {
  const limit = `${mebibytes(LIMITS.bundleBytes)} or ${LIMITS.bundleFiles} files`;
  return new Failure("BUNDLE_TOO_LARGE", `${shown} cannot be used: it is over the limit of ${limit}`);
}
