// Public source trees, as git repositories. With AB_BENCH_PEERS=FOLDER they are fetched once.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { $ } from "bun";
import { scratch } from "../../../test/support/ab.ts";

/** Unpacks a tree somewhere in the folder `work`, and gives its path. */
type Fetch = (work: string) => Promise<string>;

const goModule =
  (name: string): Fetch =>
  async (work) => {
    const env = { ...process.env, GOMODCACHE: work, GOFLAGS: "-modcacherw" };
    const { Dir } = await $`go mod download -json ${name}`.cwd(work).env(env).json();
    await $`chmod -R u+w ${Dir}`;
    return Dir;
  };

/** Debian keeps only the latest fixes to a kernel, so the name pins the release and not its patch level. */
const debianKernel =
  (name: string): Fetch =>
  async (work) => {
    await $`apt-get download ${name} && dpkg-deb -x ${name}_*.deb . && tar xf usr/src/${name}.tar.xz`
      .cwd(work)
      .quiet();
    // Debian adds a rule that ignores the whole tree.
    await $`sed -i '/^\/\*$/d' ${name}/.gitignore`.cwd(work);
    return join(work, name);
  };

export const TREES: Record<string, Fetch> = {
  Gin: goModule("github.com/gin-gonic/gin@v1.10.0"),
  Kubernetes: goModule("k8s.io/kubernetes@v1.31.0"),
  Linux: debianKernel("linux-source-6.1"),
};

export async function installTree(name: string, fetch: Fetch): Promise<string> {
  const root = resolve(process.env.AB_BENCH_PEERS || scratch(), "trees", name);
  if (existsSync(root)) return root;
  const work = `${root}.draft`;
  rmSync(work, { recursive: true, force: true });
  mkdirSync(work, { recursive: true });
  const tree = await fetch(work);
  const settings = [
    "user.name=Bench",
    "user.email=bench@example.com",
    "pack.compression=1",
    "core.bigFileThreshold=1",
  ];
  const git = ["git", ...settings.flatMap((setting) => ["-c", setting])];
  // With every file taken for a big one, git writes one pack in place of a file for each.
  await $`${git} init -q && ${git} add -A && ${git} commit -qm Import`.cwd(tree).quiet();
  renameSync(tree, root);
  rmSync(work, { recursive: true });
  return root;
}

if (import.meta.main) for (const [name, fetch] of Object.entries(TREES)) await installTree(name, fetch);
