// The packages of test/programs/requirements.txt, in a virtual environment that `npm test` makes.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { $ } from "bun";
import { describeIf } from "./programs.ts";

const REQUIREMENTS = join(import.meta.dir, "../programs/requirements.txt");
const VENV = join(import.meta.dir, "../programs/.venv");
const WHEELS = join(VENV, "wheels");
const STAMP = join(VENV, "installed");

export const PYTHON = join(VENV, "bin/python");
const PYTHON_PATH = join(VENV, "bin") + delimiter + process.env.PATH;

/** The kept wheels stand in for a registry, so `uvx` really installs a server, with no network. */
export const UV_ENV = { PATH: PYTHON_PATH, UV_OFFLINE: "1", UV_FIND_LINKS: WHEELS };

/** A virtual environment cannot be moved, so its place counts too. */
const wanted = () => `${VENV}\n${readFileSync(REQUIREMENTS, "utf8")}`;
const isInstalled = () => existsSync(PYTHON) && existsSync(STAMP) && readFileSync(STAMP, "utf8") === wanted();

export async function installPython() {
  if (isInstalled()) return;
  const pinned = ["--quiet", "--no-deps", "--only-binary=:all:", "--requirement", REQUIREMENTS];
  await $`python3 -m venv --clear ${VENV} 1>&2`;
  await $`${PYTHON} -m pip download ${pinned} --dest ${WHEELS} 1>&2`;
  await $`${PYTHON} -m pip install ${pinned} --no-index --find-links ${WHEELS} 1>&2`;
  writeFileSync(STAMP, wanted());
}

export const describePython = (title, body) =>
  describeIf(
    isInstalled(),
    "the Python packages that `npm test` installs, with Python 3.11 or later",
    title,
    body,
  );
