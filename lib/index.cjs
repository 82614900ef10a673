// The library under Node. A package that npm installs from git can have no build step, so the Bun that it depends on
// compiles the source as it is imported. Bun also reads the bundle: the loader uses its parsers.
const { execFile, execFileSync } = require("node:child_process");
const { join } = require("node:path");
const { promisify } = require("node:util");
const { compileFunction } = require("node:vm");
const { findBun } = require("./find-bun.cjs");

const bun = findBun();
if (!bun)
  throw new Error(
    "ab-agent-bundle needs Bun's package for this platform. Install again with --include=optional.",
  );

// Bun starts in the package's folder, because it obeys the bunfig.toml of the one that it starts in.
const OPTIONS = {
  cwd: join(__dirname, ".."),
  encoding: "utf8",
  maxBuffer: Number.POSITIVE_INFINITY,
  windowsHide: true,
};

// Bun cannot bundle the build of jsonc-parser that is meant for Node.
const BUILD = ["build", "src/bundle/library.ts", "--target=node", "--format=cjs", "--external=jsonc-parser"];

const compiled = { exports: {} };
const evaluate = compileFunction(execFileSync(bun, BUILD, OPTIONS), ["module", "exports", "require"]);
evaluate(compiled, compiled.exports, require);

async function loadBundle(path) {
  if (typeof path !== "string") throw new TypeError("loadBundle takes the path of a folder or an archive");
  const args = ["--no-env-file", "--no-install", "lib/load.ts", JSON.stringify([process.cwd(), path])];
  const { bundle, error } = JSON.parse((await promisify(execFile)(bun, args, OPTIONS)).stdout);
  if (error) throw Object.assign(new Error(error.message), error);
  return bundle;
}

// Node finds the names for `import` only if they are written out.
exports.loadBundle = loadBundle;
exports.resolveBundle = compiled.exports.resolveBundle;
exports.validateManifest = compiled.exports.validateManifest;
exports.validateMcpServerConfig = compiled.exports.validateMcpServerConfig;
exports.compileAgentsMd = compiled.exports.compileAgentsMd;
exports.parseUserMdSeed = compiled.exports.parseUserMdSeed;
exports.applyUserMemorySeed = compiled.exports.applyUserMemorySeed;
exports.BUNDLE_FILES = compiled.exports.BUNDLE_FILES;
