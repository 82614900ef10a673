// The logins that `docker login` has stored.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { outputOf, spawnChild } from "../../../system/children.ts";
import { Failure } from "../../../wire/failure.ts";
import { clip } from "../../../wire/text.ts";
import { canonicalRegistry, DOCKER_HUB, type Login } from "../address.ts";

/** An identity token is an OAuth refresh token, which the registry's token service exchanges. */
export type RegistryLogin = Login | { identityToken: string };

interface DockerConfig {
  auths?: Record<string, Partial<Login> & { auth?: string; identitytoken?: string }>;
  credHelpers?: Record<string, string>;
  credsStore?: string;
}

const HUB_KEY = "https://index.docker.io/v1/";
/** A helper may wait for its user to unlock a keychain. */
const HELPER_MS = 120_000;

export async function storedLogin(registry: string): Promise<RegistryLogin | undefined> {
  const { auths, credHelpers, credsStore } = readConfig();
  const helper = entryFor(credHelpers, registry) ?? credsStore;
  if (helper) return askHelper(helper, registry === DOCKER_HUB ? HUB_KEY : registry);

  const { auth, identitytoken, username, password } = entryFor(auths, registry) ?? {};
  if (identitytoken) return { identityToken: identitytoken };
  if (!auth) return username && password ? { username, password } : undefined;
  const [name = "", ...rest] = Buffer.from(auth, "base64").toString().split(":");
  return { username: name, password: rest.join(":") };
}

/** Older versions of Docker wrote a URL for a key. */
function entryFor<T>(entries: Record<string, T> | undefined, registry: string): T | undefined {
  const hostOf = (key: string): string => canonicalRegistry(key.replace(/^https?:\/\/|\/.*/g, ""));
  const keys = Object.keys(entries ?? {}).filter((key) => hostOf(key) === registry);
  const key = keys.includes(registry) ? registry : keys[0];
  return key === undefined ? undefined : entries?.[key];
}

function readConfig(): DockerConfig {
  const path = join(process.env.DOCKER_CONFIG || join(homedir(), ".docker"), "config.json");
  if (!existsSync(path)) return {};
  try {
    return { ...JSON.parse(readFileSync(path, "utf8").trim() || "{}") };
  } catch {
    // The parser's message would quote the file.
    throw new Failure("LOGIN_FAILED", `Docker's logins in ${path} cannot be read as JSON`);
  }
}

async function askHelper(helper: string, server: string): Promise<RegistryLogin | undefined> {
  const name = `docker-credential-${helper}`;
  const program = /^[\w.-]+$/.test(name) && Bun.which(name);
  if (!program)
    throw new Failure("LOGIN_FAILED", `${name}, which Docker's config.json names, is not on PATH`);
  const { exitCode, stdout, stderr } = await outputOf(
    spawnChild([program, "get"], {
      env: process.env,
      stdin: Buffer.from(server),
      stderr: "pipe",
      timeout: HELPER_MS,
    }),
  );
  if (exitCode !== 0) {
    if (stdout.includes("credentials not found")) return undefined;
    throw new Failure("LOGIN_FAILED", `${name} failed: ${clip((stdout + stderr).trim(), 300)}`);
  }
  try {
    const { Username: username, Secret: password } = JSON.parse(stdout);
    if (!password) return undefined;
    return username === "<token>" ? { identityToken: password } : { username, password };
  } catch {
    throw new Failure("LOGIN_FAILED", `${name} did not answer with JSON`);
  }
}
