// What must hold before a bundle leaves this machine, as an archive or as a plugin.
import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { Failure } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import { CODES } from "../diagnostics/codes.ts";
import { placeOf } from "../diagnostics/frame.ts";
import { BUNDLE_FILES } from "../files.ts";
import { listDocuments } from "../parts/knowledge.ts";
import { type BundleFile, howToUnignore, readChunks } from "../read/contents.ts";
import { findTokens } from "../secrets.ts";
import type { ResolvedBundle } from "../types.ts";

/** Longer than any token's pattern needs, so that one which lies across two chunks is found. */
const OVERLAP = 256;

/** The files in which other programs keep a password of any form, and a line that has one. */
const LOGIN_FILES = new Map([
  [".npmrc", /^[^#;]*_(auth|authToken|password)\s*=\s*"?[^\s"$]/],
  [".pypirc", /^\s*password\s*[=:]\s*\S/],
  [".netrc", /^[^#]*\bpassword\s+\S/],
  [".pgpass", /^[^#]([^:]*:){4}./],
  [".git-credentials", /:\/\/[^/]+@/],
]);

/** Throws the `Failure` `NOT_SHAREABLE` unless `files`, chosen from the bundle, are fit to hand to others. */
export function checkShareable(resolved: ResolvedBundle, files: BundleFile[], log: Log): void {
  if (!resolved.manifest.id) {
    const hint =
      'Add one, such as id = "my-agent". Memories and sessions belong to it wherever the bundle goes.';
    throw new Failure("NOT_SHAREABLE", 'the manifest has no "id"', { hint });
  }
  const shared = new Set(files.map(({ file }) => file));
  const secret = resolved.diagnostics.find(
    ({ code, file }) => code === CODES["written-secret"][0] && shared.has(file),
  );
  if (secret) throw writtenSecret(placeOf(secret));
  checkOmissions(resolved, shared, log);
  // Packages carry keys for their own tests.
  for (const { file, source } of files.filter(({ file }) => !/(^|\/)node_modules\//.test(file))) {
    const line = firstTokenLine(source) ?? firstLoginLine(file, source);
    if (line) throw writtenSecret(placeOf({ file, line }));
  }
}

/** An ignore file may leave out something that the loader reads, which must not change the agent in silence. */
function checkOmissions(resolved: ResolvedBundle, shared: Set<string>, log: Log): void {
  const { root, manifest, skills, tools, hooks, subagents, triggers } = resolved;
  const fixed = Object.values(BUNDLE_FILES).filter((file) => file.includes("."));
  const schema = typeof manifest.outputSchema === "string" ? [posix.normalize(manifest.outputSchema)] : [];
  const loaded = [
    ...schema,
    ...fixed.filter((file) => existsSync(join(root, file))),
    ...[...skills, ...tools, ...hooks, ...subagents, ...triggers].map(({ file }) => file),
    ...[...resolved.commands, ...resolved.commandHooks, ...resolved.channels].map(({ file }) => file),
  ];
  for (const file of loaded.filter((path) => !shared.has(path))) {
    if (schema.includes(file) || /^(chainless-agent\.|policies\/|hooks\/)/.test(file)) {
      const hint = `${howToUnignore(file)} Or delete the file.`;
      throw new Failure("NOT_SHAREABLE", `${file} is ignored, but it limits what the agent may do`, { hint });
    }
    log("warn", `${file} is ignored, so it is left out`);
  }
  // An ignore file above knowledge/ hides no document from the agent here, so it would know less elsewhere.
  const [lost, ...more] = (resolved.hasKnowledge ? listDocuments(root) : []).filter(
    ({ file }) => !shared.has(file),
  );
  if (!lost) return;
  const others = more.length > 0 ? `, as are ${more.length} more of the agent's documents` : "";
  log("warn", `${lost.file} is ignored, so it is left out${others}`);
}

function firstTokenLine(path: string): number | undefined {
  let text = "";
  let line = 1;
  for (const chunk of readChunks(path)) {
    // Binary data matches by chance.
    if (chunk.includes(0)) break;
    line += countLineEnds(text.slice(0, -OVERLAP));
    text = text.slice(-OVERLAP) + chunk.toString("latin1");
    const [token] = findTokens(text);
    if (token) return line + countLineEnds(text.slice(0, token.start));
  }
  return undefined;
}

function firstLoginLine(file: string, path: string): number | undefined {
  const login = LOGIN_FILES.get(posix.basename(file));
  const lines = login ? readFileSync(path, "utf8").split("\n") : [];
  return lines.findIndex((line) => login?.test(line)) + 1 || undefined;
}

const countLineEnds = (text: string): number => text.split("\n").length - 1;

function writtenSecret(place: string): Failure {
  const hint = "Read it from a variable such as ${API_TOKEN} instead, or list the file in .abignore.";
  return new Failure("NOT_SHAREABLE", `${place} seems to hold a secret`, { hint });
}
