import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { createPolicy } from "../../../agent/pipeline/policy.ts";
import { BUNDLE_FILES, MANIFESTS, PLUGIN_MANIFEST } from "../../../bundle/files.ts";
import { openBundle } from "../../../bundle/open.ts";
import { defaultApproval } from "../../../bundle/parts/policies.ts";
import { isAddress, shownPath } from "../../../bundle/remote/shown.ts";
import { startDevServer } from "../../../dev/server.ts";
import { describeError, Failure } from "../../../wire/failure.ts";
import { openBrowser } from "../../browser.ts";
import { askConsent } from "../../consent.ts";
import { isTerminal, log, print } from "../../output.ts";
import { workbenchPages } from "../../pages.ts";
import { openRuntime, throwawayRuntimes } from "../../runtime.ts";
import { operatorEnvironment } from "../../settings/settings.ts";
import { stopRequested } from "../../signals.ts";
import { operatorCredentials } from "../../stored.ts";
import type { DevValues } from "./flags.ts";

/** A bundle with errors is served, so that they can be fixed. A folder that is no bundle at all is left alone. */
function requireFolder(path: string): void {
  if (isAddress(path)) {
    const message = `\`ab dev\` needs a folder to watch, and ${shownPath(path)} is an address`;
    throw new Failure("BUNDLE_NOT_FOUND", message, { hint: "To run it, use `ab agent` or `ab serve`." });
  }
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) {
    const hint = "To run an archive, use `ab agent` or `ab serve`.";
    throw new Failure("BUNDLE_NOT_FOUND", `\`ab dev\` needs a folder to watch, and ${path} is a file`, {
      hint,
    });
  }
  if ([...MANIFESTS, PLUGIN_MANIFEST].some((name) => existsSync(join(path, name)))) return;
  const hint = "Name a bundle's folder with --bundle, or make one with `ab init`.";
  throw new Failure("BUNDLE_NOT_FOUND", `there is no ${BUNDLE_FILES.MANIFEST_TOML} in ${resolve(path)}`, {
    hint,
  });
}

export async function runDev(flags: DevValues): Promise<void> {
  const { port, mode, "env-file": envFile, "allow-env": allowEnv } = flags;
  requireFolder(flags.bundle);
  const { resolved } = await openBundle(flags.bundle, { mode });
  await askConsent(resolved, { trust: flags.trust, isEditing: true });

  // One route's fault must not end the terminals and chats beside it.
  process.on("unhandledRejection", (error) => log("error", describeError(error)));
  const credentials = operatorCredentials(flags);
  const stopping = stopRequested();
  const { url, guard, stop } = await startDevServer({
    port,
    mode,
    allowEnv,
    log,
    source: resolved.root,
    pages: workbenchPages,
    credentials,
    evalRuntimes: (log) => throwawayRuntimes(flags, log, { credentials }),
    env: operatorEnvironment(envFile),
    envFile: envFile && resolve(envFile),
    async openRuntime({ store, log, pool }) {
      const runtime = await openRuntime({ ...flags, store }, log, { pool });
      // A mistake in --allow ends the command, instead of failing every build.
      createPolicy(defaultApproval(), runtime.policy);
      return runtime;
    },
  });
  if (flags.json) print(JSON.stringify({ url, token: guard.token }));
  else print(`Workbench: ${url}/?token=${guard.token}`);
  if (!flags.json && !flags["no-open"] && isTerminal(1)) openBrowser(`${url}/?token=${guard.issueTicket()}`);
  await stopping;
  await stop();
}
