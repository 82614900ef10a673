import { withoutTokens } from "../bundle/secrets.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { serverVariables } from "../bundle/variables.ts";
import type { Environment } from "../system/environment.ts";
import { secretMasker, secretsIn } from "../system/secrets.ts";
import { mapTexts } from "../wire/json.ts";

/** Gives a copy without secrets or this machine's folders, which is fit to commit or to print in CI. */
export type Scrub = <T>(value: T) => T;

export function scrubber(bundle: ResolvedBundle, env: Environment, workspace: string): Scrub {
  const declared = [...bundle.env, ...bundle.mcpServers.flatMap(serverVariables).map(({ name }) => name)];
  const withoutSecrets = secretMasker(secretsIn(env, declared), "[secret]");
  const folder = (path: string): RegExp => new RegExp(`(?<![\\w.-])${RegExp.escape(path)}(?![\\w-])`, "g");
  const replacements: [RegExp, string][] = [
    [folder(workspace), "${WORKSPACE}"],
    [folder(bundle.root), "${BUNDLE_ROOT}"],
  ];
  // The inner folder first: under `ab dev`, the bundle runs from a copy inside the workspace.
  if (bundle.root.startsWith(`${workspace}/`)) replacements.reverse();

  const scrub = (text: string): string =>
    replacements.reduce((done, [found, name]) => done.replaceAll(found, name), withoutSecrets(text));
  return (value) => withoutTokens(mapTexts(value, scrub));
}
