const { spawnSync } = require("node:child_process");
const { createRequire } = require("node:module");

const EXTENSION = process.platform === "win32" ? ".exe" : "";

function locate(resolver, name) {
  try {
    return resolver.resolve(name);
  } catch {
    return undefined;
  }
}

/** Bun's install script moves the program out of its platform's package, so it can be in either place. */
exports.findBun = () => {
  const manifest = locate(require, "bun/package.json");
  if (!manifest) return undefined;
  const fromBun = createRequire(manifest);
  const { version, optionalDependencies } = fromBun(manifest);
  return ["./bin/bun.exe", ...Object.keys(optionalDependencies).map((name) => `${name}/bin/bun${EXTENSION}`)]
    .map((name) => locate(fromBun, name))
    .find((path) => path && spawnSync(path, ["--version"], { encoding: "utf8" }).stdout?.trim() === version);
};
