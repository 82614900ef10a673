// The errors that show only when a bundle's code is imported, each at its own file and line.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { diagnostic, locator, type Place } from "../bundle/diagnostics/codes.ts";
import { BUNDLE_FILES, MANIFESTS } from "../bundle/files.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { declaredVariables, type VariableSource } from "../bundle/variables.ts";
import { createCodeRunner } from "../code/runner.ts";
import type { Diagnostic } from "../wire/diagnostic.ts";
import { describeError } from "../wire/failure.ts";
import type { Log } from "../wire/log.ts";
import { bundleTools } from "./bundle.ts";

const unopened = (): Promise<never> => Promise.reject(new Error("a probe calls no tool"));

/** An error with no line of its own is put where the file first has what it quotes, such as a key or an import. */
function placeOf(root: string, entry: string, error: unknown): Place {
  const place: Place = { file: entry, ...Object(error).cause?.place };
  const [, quoted] = /["']([^"'\n]+)["']/.exec(describeError(error)) ?? [];
  const path = join(root, place.file);
  if (place.line || !quoted || !existsSync(path)) return place;
  const text = readFileSync(path, "utf8");
  const offset = text.search(new RegExp(`(?<!\\w)${RegExp.escape(quoted)}["']?\\s*([:=;)]|$)`, "m"));
  return offset < 0 ? place : locator(place.file, text)(offset);
}

export async function probeCode(
  bundle: ResolvedBundle,
  source: VariableSource,
  log: Log,
): Promise<Diagnostic[]> {
  const { root, env: declared, tools, hooks } = bundle;
  const found: Diagnostic[] = [];
  const report = (file: string, loading: Promise<unknown>): Promise<unknown> =>
    loading.catch((error) => {
      const message = describeError(error).replaceAll(`${root}/`, "");
      found.push(diagnostic("probe-failed", placeOf(root, file, error), message));
    });
  const manifest = MANIFESTS.find((file) => existsSync(join(root, file))) ?? BUNDLE_FILES.MANIFEST_TOML;
  for (const name of declared) await report(manifest, Promise.try(declaredVariables, [name], source));
  if (found.length > 0) return found;

  const runner = createCodeRunner({ root, declared, env: source.env, allowEnv: source.allowEnv, log });
  const stores = { credentials: unopened, values: unopened };
  for (const tool of tools)
    await report(tool.file, bundleTools({ ...bundle, tools: [tool] }, runner, stores));
  for (const { file } of hooks) await report(file, runner.call({ kind: "describe", file, isHook: true }));
  await runner.close();
  return found;
}
