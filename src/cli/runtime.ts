// From the operator's flags to what an agent runs on.

import { resolve } from "node:path";
import type { Runtime } from "../agent/agent.ts";
import type { OperatorPolicy } from "../agent/pipeline/policy.ts";
import type { Stage } from "../evals/trial.ts";
import { createMcpPool } from "../mcp/pool.ts";
import { findProject } from "../sandbox/workspaces.ts";
import { openStore, openThrowawayStore } from "../store/open.ts";
import type { OpenCredentials } from "../system/credentials.ts";
import { abHome } from "../system/environment.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { secretsIn } from "../system/secrets.ts";
import type { Log } from "../wire/log.ts";
import { modelChoice, turnSettings } from "./settings/model-settings.ts";
import { networkGrants } from "./settings/network-settings.ts";
import type { RunValues } from "./settings/run-flags.ts";
import { operatorEnvironment } from "./settings/settings.ts";

type Overrides = Partial<Runtime> & { credentials?: OpenCredentials };

/** `overrides` replaces parts, such as the store or the MCP pool, before any is opened. */
export async function openRuntime(flags: RunValues, log: Log, overrides: Overrides = {}): Promise<Runtime> {
  const env = operatorEnvironment(flags["env-file"]);
  const home = abHome(env);
  const project = flags.project === undefined ? undefined : findProject(flags.project);
  const served = overrides.served && { ...overrides.served, project };
  makePrivateFolder(home);
  const settled = {
    env,
    allowEnv: flags["allow-env"],
    home,
    log,
    project,
    models: modelChoice(flags),
    settings: turnSettings(flags),
    policy: operatorPolicy(flags),
    allowFetch: flags["allow-fetch"],
    network: networkGrants(flags),
    noSandbox: flags["no-sandbox"],
    shell: "always" as const,
    hide: operatorFiles(flags),
  };
  const secrets = secretsIn(env, flags["allow-env"]);
  const store =
    overrides.store ?? (await openStore({ url: flags.store, home, secretKey: env.AB_SECRET_KEY, secrets }));
  const { credentials = async () => store.credentials } = overrides;
  return {
    ...settled,
    ...overrides,
    store,
    pool:
      overrides.pool ?? createMcpPool({ env, allowEnv: flags["allow-env"], home, credentials, log, served }),
  };
}

export async function closeRuntime({ pool, store }: Runtime): Promise<void> {
  await Promise.all([pool.close(), store.close()]);
}

/** Gives each run of an eval case a store and servers of its own. */
export function throwawayRuntimes(
  flags: Omit<RunValues, "project" | "store">,
  log: Log,
  overrides: Overrides,
): Stage["withRuntime"] {
  return async (project, work) => {
    const store = await openThrowawayStore();
    const runtime = await openRuntime({ ...flags, project, store: undefined }, log, { ...overrides, store });
    return work(runtime).finally(() => closeRuntime(runtime));
  };
}

export function operatorPolicy(
  flags: Pick<RunValues, "approval" | "max-approval" | "allow">,
): OperatorPolicy {
  return { approval: flags.approval, maxApproval: flags["max-approval"], allow: flags.allow };
}

/** The variables that name a cloud's credentials. A CI job often writes those into its checkout. */
const CREDENTIAL_FILES = [
  "AWS_SHARED_CREDENTIALS_FILE",
  "AWS_WEB_IDENTITY_TOKEN_FILE",
  "GOOGLE_APPLICATION_CREDENTIALS",
  "AZURE_CLIENT_CERTIFICATE_PATH",
  "AZURE_FEDERATED_TOKEN_FILE",
];

/** The operator's files that may lie in a workspace. */
export function operatorFiles({ store, "env-file": envFile }: RunValues): string[] {
  const database =
    store && !store.includes("://") ? ["", "-wal", "-shm", "-reserve"].map((end) => store + end) : [];
  const env = operatorEnvironment(envFile);
  const credentials = CREDENTIAL_FILES.map((name) => env[name]);
  return [envFile, ...database, ...credentials].flatMap((path) => (path ? resolve(path) : []));
}
