// Each check looks at one thing. None runs a bundle's code, and only those of live.ts call a model.

import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isError } from "../../../bundle/diagnostics/codes.ts";
import { MANIFESTS, PLUGIN_MANIFEST } from "../../../bundle/files.ts";
import { openBundle, whereFrom } from "../../../bundle/open.ts";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import { HOSTS } from "../../../hosts/hosts.ts";
import { findHost } from "../../../hosts/launch.ts";
import { parsePrice } from "../../../models/facts/price.ts";
import type { Model } from "../../../models/model.ts";
import { isScript, openModel } from "../../../models/open.ts";
import { PROVIDERS } from "../../../models/providers.ts";
import { openStore } from "../../../store/open.ts";
import { outputOf, spawnChild } from "../../../system/children.ts";
import { abHome, baseEnvironment, type Environment } from "../../../system/environment.ts";
import { VERSION } from "../../../system/self.ts";
import { Failure } from "../../../wire/failure.ts";
import { HOST_NAMES, type HostName } from "../../../wire/hooks.ts";
import { clip, counted, shellWord } from "../../../wire/text.ts";
import { log } from "../../output.ts";
import { operatorEnvironment } from "../../settings/settings.ts";
import { type Finding, failed, type NamedFinding, ok, warning } from "./finding.ts";
import type { DoctorValues } from "./flags.ts";
import { checkSandbox } from "./sandbox.ts";

const VERSION_TIMEOUT_MS = 15_000;

interface Subject {
  flags: DoctorValues;
  env: Environment;
  home: string;
  /** Undefined where none is named and the current folder is not one. */
  bundle: Promise<ResolvedBundle | undefined>;
}

/** A check that throws has found an error. */
const CHECKS: Record<string, (subject: Subject) => Finding | Promise<Finding>> = {
  bundle: checkBundle,
  keys: checkKeys,
  model: checkModel,
  sandbox: ({ env }) => checkSandbox((program) => versionOf(program, env)),
  ...Object.fromEntries(HOST_NAMES.map((name) => [name, ({ env }: Subject) => checkHost(name, env)])),
  home: checkHome,
  store: checkStore,
  path: checkPath,
};

export async function* examine(flags: DoctorValues): AsyncGenerator<NamedFinding> {
  const env = operatorEnvironment(flags["env-file"]);
  const isBundle = flags.bundle !== "." || [...MANIFESTS, PLUGIN_MANIFEST].some((name) => existsSync(name));
  const bundle = Promise.try(async () =>
    isBundle ? (await openBundle(flags.bundle, { log })).resolved : undefined,
  );
  const subject = { flags, env, home: abHome(env), bundle };
  const findings = await Promise.all(
    Object.entries(CHECKS).map(async ([name, check]) => ({
      name,
      ...(await Promise.try(check, subject).catch(failed)),
    })),
  );
  yield* findings;
  if (flags.live && findings.some(({ name, status }) => name === "model" && status === "ok")) {
    yield* (await import("./live.ts")).tryModel(await chosenModel(subject));
  }
}

async function checkBundle({ bundle }: Subject): Promise<Finding> {
  const resolved = await bundle;
  if (!resolved) return ok("none in this folder");
  const errors = resolved.diagnostics.filter(isError).length;
  if (errors === 0) return ok(whereFrom(resolved));
  const hint = `Run: ab validate ${shellWord(whereFrom(resolved))}`;
  throw new Failure("BUNDLE_INVALID", `${whereFrom(resolved)} has ${counted(errors, "error")}`, { hint });
}

function checkKeys({ env }: Subject): Finding {
  const set = Object.values(PROVIDERS)
    .flatMap(({ keys, signIn = [] }) => [...keys, ...signIn])
    .filter((name) => env[name]?.trim());
  if (set.length > 0) return ok(`set: ${set.join(", ")}`);
  const fix = existsSync(".env")
    ? "To read them from this folder's file, pass --env-file .env"
    : "Export one, such as ANTHROPIC_API_KEY. A local model needs none.";
  return warning("no provider's key is set", fix);
}

async function chosenModel({ flags, env, bundle }: Subject): Promise<Model> {
  const resolved = await bundle.catch(() => undefined);
  return openModel({
    name: flags.model ?? resolved?.manifest.defaultModel ?? undefined,
    chosenBy: flags.model ? "operator" : "bundle",
    env,
    baseUrl: flags["base-url"],
    contextWindow: flags["context-window"],
    prices: flags.price.filter(Boolean).map(parsePrice),
    bundleRoot: resolved?.root,
  });
}

async function checkModel(subject: Subject): Promise<Finding> {
  const { live } = subject.flags;
  try {
    const { id } = await chosenModel(subject);
    return live && isScript(id)
      ? { status: "error", message: "--live needs a real model, not a script" }
      : ok(id);
  } catch (error) {
    const isUnchosen = error instanceof Failure && error.code === "MODEL_MISSING";
    return { ...failed(error), status: isUnchosen && !live ? "warning" : "error" };
  }
}

/** The first line that a program prints for `--version`, or undefined if it fails. */
async function versionOf(program: string, env: Environment): Promise<string | undefined> {
  try {
    const child = spawnChild([program, "--version"], {
      env: baseEnvironment(env),
      stderr: "ignore",
      timeout: VERSION_TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    const { exitCode, stdout } = await outputOf(child);
    return exitCode === 0 ? clip(stdout.trim().split("\n")[0] ?? "", 80) : undefined;
  } catch {
    // It cannot be started at all.
    return undefined;
  }
}

async function checkHost(name: HostName, env: Environment): Promise<Finding> {
  const fix = `Only --host ${name} needs it: npm install -g ${HOSTS[name].package}`;
  const program = findHost(name, env);
  if (!program) return warning(`${HOSTS[name].title} is not on PATH`, fix);
  const version = await versionOf(program, env);
  if (!version) return warning(`${program} does not start`, fix);
  const { tested } = HOSTS[name];
  const [number] = /\d+\.\d+\.\d+/.exec(version) ?? [];
  if (number === tested) return ok(`${version} at ${program}`);
  const relation = number && Bun.semver.order(number, tested) > 0 ? "is newer than" : "is not";
  return warning(
    `${version} at ${program} ${relation} ${tested}, the version that ab's guards were tested with`,
    `For that version: npm install -g ${HOSTS[name].package}@${tested}`,
  );
}

function checkHome({ home }: Subject): Finding {
  const broken = (message: string, hint: string): Failure => new Failure("HOME_INVALID", message, { hint });
  const elsewhere = "Set AB_HOME to a folder of your own.";
  let nearest = home;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const stats = statSync(nearest);
  if (!stats.isDirectory()) throw broken(`${nearest} is not a folder`, elsewhere);
  try {
    accessSync(nearest, constants.W_OK);
  } catch {
    throw broken(`${nearest} cannot be written`, elsewhere);
  }
  if (nearest !== home) return ok(`${home} will be made on first use`);
  if (process.platform === "win32" || (stats.mode & 0o077) === 0) return ok(home);
  const fix = `Run: chmod 700 ${shellWord(home)}`;
  // Its files are owner-only, but whoever can write here can replace the settings and the record of consent.
  if (stats.mode & 0o022) throw broken(`other users can write to ${home}`, fix);
  return warning(`other users can look into ${home}`, fix);
}

async function checkStore({ flags, home }: Subject): Promise<Finding> {
  const file = flags.store ?? join(home, "store.db");
  if (!/^[a-z][\w+.-]+:|=/i.test(file) && !existsSync(file)) return ok(`${file} will be made on first use`);
  const store = await openStore({ url: flags.store, home });
  try {
    await store.ping();
    return ok(store.location);
  } finally {
    await store.close();
  }
}

async function checkPath({ env }: Subject): Promise<Finding> {
  const program = Bun.which("ab", { PATH: env.PATH ?? "" });
  const fix = `Put ${dirname(process.execPath)} first on PATH, or use the name agent-bundle.`;
  if (!program) return warning("ab is not on PATH", fix);
  if (realpathSync(program) === realpathSync(process.execPath)) return ok(`${program} is this program`);
  const version = await versionOf(program, env);
  if (version === `agent-bundle ${VERSION}`) return ok(`${program} is this version`);
  const what = version?.startsWith("agent-bundle ") ? version : "another program, perhaps ApacheBench";
  return warning(`the ab on PATH, ${program}, is ${what}`, fix);
}
