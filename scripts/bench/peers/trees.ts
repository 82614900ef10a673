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

/** Debian keeps only its latest fixes, so a package's name pins the release and not the patch level. */
const debianSource =
  (name: string, archive: string): Fetch =>
  async (work) => {
    const tree = join(work, "tree");
    mkdirSync(tree);
    await $`apt-get download ${name} && dpkg-deb -x ${name}_*.deb .`.cwd(work).quiet();
    await $`tar xf usr/src/${archive} --strip-components=1 -C ${tree}`.cwd(work);
    // Debian adds a rule that ignores the whole of a kernel's tree.
    await $`sed -i '/^\/\*$/d' .gitignore`.cwd(tree);
    return tree;
  };

export const TREES: Record<string, Fetch> = {
  Gin: goModule("github.com/gin-gonic/gin@v1.10.0"),
  Kubernetes: goModule("k8s.io/kubernetes@v1.31.0"),
  Linux: debianSource("linux-source-6.1", "linux-source-6.1.tar.xz"),
  GCC: debianSource("gcc-12-source", "gcc-12/gcc-12.2.0-dfsg.tar.xz"),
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
