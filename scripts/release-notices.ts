// The licence notices of what an executable embeds.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { dependencies } from "../package.json";
import { characterMapFile } from "../src/tools/builtin/files/pdf/character-maps.ts";

const PACKAGE_FOLDER = /^(.*\/)?node_modules\/(@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(licen[cs]e|copying|notice|third.?party)/i;
const AWS_LICENCE = "node_modules/@aws-sdk/credential-provider-node/LICENSE";
const RULE = "=".repeat(80);

const section = (title: string, text: string): string => `${RULE}\n${title}\n${RULE}\n\n${text.trim()}\n`;

/** Of Bun's packages, only the types carry its licence page. */
function bunNotice(): string {
  const source = `https://github.com/oven-sh/bun/tree/bun-v${dependencies.bun}`;
  const page = readFileSync("node_modules/bun-types/docs/project/license.mdx", "utf8");
  const text = page.replace(/^---.*?\n---/s, "").replace(/ {2,}/g, " ");
  return section(`Bun ${dependencies.bun}`, `Source and licences: ${source}${text}`);
}

/** For a package that names this licence but does not ship its text. */
const mitLicence = (holder: string): string =>
  readFileSync("LICENSE", "utf8").replace(/^Copyright.*/m, () => `Copyright (c) ${holder}`);

function packageNotice(folder: string): string {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const texts = readdirSync(folder)
    .filter((file) => NOTICE_FILE.test(file))
    .map((file) => readFileSync(join(folder, file), "utf8"));
  // unpdf has PDF.js inside it.
  const bundled = join(folder, "dist/licenses");
  if (existsSync(bundled))
    texts.push(...readdirSync(bundled).map((file) => readFileSync(join(bundled, file), "utf8")));
  // A few of AWS's packages leave out the file that the rest of their repository has.
  if (texts.length === 0 && name.startsWith("@aws-sdk/")) texts.push(readFileSync(AWS_LICENCE, "utf8"));
  if (texts.length === 0 && license !== "MIT")
    throw new Error(`${name} is embedded, but has no licence file`);
  const text = texts.join("\n") || mitLicence(author?.name ?? author ?? `the authors of ${name}`);
  return section(`${name} ${version} (${license})`, text);
}

/** The table's first line names the package that it was taken from. */
function catalogNotice(): string {
  const [, source, author] =
    / from (.+ \(MIT\)), by (.+)/.exec(readFileSync("src/models/facts/models.txt", "utf8")) ?? [];
  if (!source || !author) throw new Error("the table of models does not name a source under the MIT licence");
  return section(source, mitLicence(author));
}

function ripgrepNotice(): string {
  const text = readFileSync("scripts/ripgrep-notices.txt", "utf8");
  if (!text.startsWith(`For @vscode/ripgrep ${dependencies["@vscode/ripgrep"]}.`))
    throw new Error("ripgrep has changed: run scripts/ripgrep-notices.ts");
  return section("ripgrep (MIT), and the libraries in it", text);
}

async function characterMapsNotice(): Promise<string> {
  const text = await (await characterMapFile("LICENSE")).text();
  return section("Adobe's CMaps, from PDF.js (BSD-3-Clause)", text.replace(/^%%Copyright: ?/gm, ""));
}

const isRipgrep = (path: string): boolean => path.endsWith("/bin/rg");

/** `inputs` are the paths of the files that the compiler read. */
export async function notices(inputs: string[]): Promise<string> {
  // The addon's own package has no licence file; the package that depends on it does.
  const paths = inputs
    .map((path) => (path.endsWith("/pty.node") ? "node_modules/@lydell/node-pty" : path))
    .map((path) => (isRipgrep(path) ? "node_modules/@vscode/ripgrep" : path));
  // Its package has only the licence of the packaging.
  const ripgrep = inputs.some(isRipgrep) ? [ripgrepNotice()] : [];
  const folders = new Set(paths.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
  const packages = [...folders].sort().map(packageNotice);
  return [bunNotice(), catalogNotice(), await characterMapsNotice(), ...ripgrep, ...packages].join("\n");
}
