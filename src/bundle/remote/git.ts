// A folder of a git repository. The user's own git fetches it, with their logins, proxies and certificates.
import { readFileSync, realpathSync } from "node:fs";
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
import { isLoadedPath, namesIn, statOf } from "../files.ts";
import { LIMITS, mebibytes } from "../limits.ts";
import { type BundleFile, listFiles } from "../read/contents.ts";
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
        const { tree, submodules } = await checkOut(address, name, commit, draft);
        const entered = new Set<string>();
        const onFolder = (folder: string): void => void entered.add(folder);
        // What is committed belongs to the bundle, whatever .gitignore says.
        const files = listFiles(tree, { refuseOutward: true, ignoreFiles: [".abignore"], onFolder });
        const wanted = submodules.filter((path) => entered.has(join(tree, path)));
        const whole = withoutStubs(files, wanted, address.shown, log);
        const archive = join(draft, "bundle.tgz");
        await writeArchive(
          whole.filter(({ file }) => file !== PACK_LIST),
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

/** `tree` is the real path of the bundle's files. */
async function checkOut(
  address: GitAddress,
  name: string,
  commit: string,
  draft: string,
): Promise<{ tree: string; submodules: string[] }> {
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
  const submodules: string[] = [];
  for (const { type, size, path = "" } of entries.map(({ groups = {} }) => groups)) {
    if (type === "commit") submodules.push(path);
    else bytes += Number(size);
  }
  if (bytes > LIMITS.bundleBytes || entries.length > LIMITS.bundleFiles) throw tooLarge(shown);

  const tree = join(draft, "tree");
  makePrivateFolder(tree);
  await run(`--work-tree=${tree}`, "read-tree", "--reset", "-u", "--no-recurse-submodules", root);
  return { tree: realpathSync(tree), submodules };
}

const isLfsPointer = ({ source, size }: BundleFile): boolean =>
  size < 1024 && readFileSync(source, "latin1").startsWith("version https://git-lfs.github.com/spec/v1\n");

/** Submodules and LFS files are not fetched, and an agent must not run with a part of itself missing. */
function withoutStubs(files: BundleFile[], submodules: string[], shown: string, log: Log): BundleFile[] {
  const pointers = new Set(files.filter(isLfsPointer));
  const stubs = [
    ...submodules.map((file) => ({ file, kind: "a submodule" })),
    ...pointers.values().map(({ file }) => ({ file, kind: "a Git LFS file" })),
  ];
  for (const { file, kind } of stubs) {
    if (isLoadedPath(file)) {
      const hint = "Clone the repository and name its folder, or publish the bundle with `ab push`.";
      throw new Failure("DOWNLOAD_FAILED", `${shown} cannot be fetched whole: ${file} is ${kind}`, { hint });
    }
    log("warn", `${file} is ${kind}, so it is left out`);
  }
  return files.filter((file) => !pointers.has(file));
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
  const names = namesIn(folder);
  return names.reduce((sum, name) => sum + (statOf(join(folder, name))?.size ?? 0), 0);
}

function tooLarge(shown: string): Failure {
  const limit = `${mebibytes(LIMITS.bundleBytes)} or ${LIMITS.bundleFiles} files`;
  return new Failure("BUNDLE_TOO_LARGE", `${shown} cannot be used: it is over the limit of ${limit}`);
}
