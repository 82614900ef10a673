// Writes ripgrep-notices.txt: the licences of the crates in ripgrep's own lock file. It needs cargo.
import { dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { $ } from "bun";
import { dependencies } from "../package.json";

const TARGETS = [
  "x86_64-unknown-linux-musl",
  "aarch64-unknown-linux-musl",
  "x86_64-apple-darwin",
  "aarch64-apple-darwin",
];
/** Of a crate's alternatives, the first that it has. */
const CHOICES = ["LICENSE-MIT", "LICENSE-BOOST", "LICENSE"];
/** For what crates carry of others' code and data. */
const BUNDLED = ["LICENSE-WHATWG", "src/unicode_tables/LICENSE-UNICODE", "jemalloc/COPYING"];
/** PCRE2 and its compiler have their licences only at the top of their source files. */
const HEADED = ["upstream/src/pcre2_compile.c", "upstream/deps/sljit/sljit_src/sljitLir.c"];

async function licencesIn(folder: string): Promise<string[]> {
  const read = async (names: string[]): Promise<string[]> => {
    const files = names.map((name) => Bun.file(join(folder, name))).filter(({ size }) => size > 0);
    return Promise.all(files.map((file) => file.text()));
  };
  const [own] = await read(CHOICES);
  if (!own) throw new Error(`${folder} has no licence file`);
  const headers = (await read(HEADED)).map((source) =>
    source.slice(0, source.indexOf("*/", source.indexOf("DAMAGE")) + 2),
  );
  return [own, ...(await read(BUNDLED)), ...headers].map((text) => text.trim());
}

const version = /\d[\d.]+/.exec(await $`${rgPath} --version`.text())?.[0];
await $`cargo info ripgrep@${version}`.cwd("/").quiet();
const sources = join(process.env.CARGO_HOME ?? join(process.env.HOME ?? "", ".cargo"), "registry/src");
const [manifest = ""] = new Bun.Glob(`*/ripgrep-${version}/Cargo.toml`).scanSync({
  cwd: sources,
  absolute: true,
});
const flags = ["--locked", "--edges=normal,no-proc-macro", "--features=pcre2", "--prefix=none"];
const tree =
  await $`cargo tree --manifest-path ${manifest} ${flags} ${TARGETS.map((target) => `--target=${target}`)}`.text();

const cratesByText = new Map<string, string[]>();
for (const crate of [...new Set(tree.match(/^\S+ v\S+/gm))].sort()) {
  const folder = join(dirname(dirname(manifest)), crate.replace(" v", "-"));
  for (const text of await licencesIn(folder)) cratesByText.getOrInsert(text, []).push(crate);
}
const head = `For @vscode/ripgrep ${dependencies["@vscode/ripgrep"]}. It also links Rust's standard library (MIT) and, on Linux, musl (MIT).`;
const sections = [...cratesByText].map(([text, crates]) => `--- ${crates.join(", ")}\n\n${text}`);
await Bun.write(join(import.meta.dir, "ripgrep-notices.txt"), `${[head, ...sections].join("\n\n")}\n`);
