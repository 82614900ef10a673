// Writes an archive for each platform, and SHA256SUMS, to dist/release. Arguments name the platforms.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { $ } from "bun";
import { packTar } from "modern-tar";
import { version } from "../package.json";
import { packages } from "../package-lock.json";
import { compile } from "./build.ts";
import { notices } from "./release-notices.ts";
import { checkExecutable, TARGETS, type Target } from "./release-targets.ts";

const LOCKED: Record<string, { version: string; integrity?: string }> = packages;

/** npm installs only this platform's packages. This unpacks another's in `modules`, as the lock file pins it. */
async function fetchPackage(name: string, modules: string): Promise<string> {
  const locked = LOCKED[`node_modules/${name}`];
  if (!locked) throw new Error(`package-lock.json does not list ${name}`);
  const folder = join(modules, name);
  mkdirSync(folder, { recursive: true });
  const [{ filename, integrity }] =
    await $`npm pack ${name}@${locked.version} --json --prefer-offline --pack-destination ${folder}`.json();
  if (integrity !== locked.integrity) throw new Error(`${name} differs from the one in package-lock.json`);
  await $`tar -xzf ${filename} --strip-components=1`.cwd(folder);
  return folder;
}

/** Gives the archive's bytes. */
async function build(platform: string, target: Target, work: string): Promise<Uint8Array> {
  const name = `ab${target.extension ?? ""}`;
  const runtime = join(await fetchPackage(target.runtime, work), "bin", `bun${target.extension ?? ""}`);
  const addon = target.addon && readFileSync(join(await fetchPackage(target.addon, work), "pty.node"));
  const ripgrep = target.ripgrep && readFileSync(join(await fetchPackage(target.ripgrep, work), "bin/rg"));
  const metafile = join(work, "meta.json");
  // Lets the compiler find the addon and ripgrep.
  process.env.NODE_PATH = work;
  await compile(join(work, name), [
    `--target=bun-${platform}`,
    `--compile-executable-path=${runtime}`,
    `--metafile=${metafile}`,
  ]);

  const executable = readFileSync(join(work, name));
  checkExecutable(executable, target);
  // The compiler passes over a missing addon in silence.
  if (addon && !executable.includes(addon)) throw new Error(`${target.addon} was not embedded`);
  if (ripgrep && !executable.includes(ripgrep)) throw new Error(`${target.ripgrep} was not embedded`);

  const inputs = Object.keys((await Bun.file(metafile).json()).inputs);
  const files = {
    [name]: executable,
    LICENSE: readFileSync("LICENSE"),
    "THIRD-PARTY-NOTICES.txt": Buffer.from(await notices(inputs)),
  };
  const entries = Object.entries(files).map(([file, body]) => ({
    header: { name: file, size: body.length, mode: file === name ? 0o755 : 0o644 },
    body,
  }));
  return Bun.gzipSync(await packTar(entries), { library: "libdeflate" });
}

const { values, positionals } = parseArgs({
  options: { out: { type: "string", default: "dist/release" } },
  allowPositionals: true,
});
const unknown = positionals.find((platform) => !Object.hasOwn(TARGETS, platform));
if (unknown) {
  console.error(`"${unknown}" is not one of ${Object.keys(TARGETS).join(", ")}`);
  process.exit(2);
}

mkdirSync(values.out, { recursive: true });
let sums = "";
for (const [platform, target] of Object.entries(TARGETS)) {
  if (positionals.length > 0 && !positionals.includes(platform)) continue;
  const work = mkdtempSync(join(tmpdir(), "ab-release-"));
  const archive = await build(platform, target, work).finally(() => rmSync(work, { recursive: true }));
  const file = `ab-${version}-${platform}.tar.gz`;
  writeFileSync(join(values.out, file), archive);
  sums += `${Bun.CryptoHasher.hash("sha256", archive, "hex")}  ${file}\n`;
  console.log(join(values.out, file));
}
writeFileSync(join(values.out, "SHA256SUMS"), sums);
