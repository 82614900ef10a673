// What it takes to write a plugin for a host and to start it. A hook needs none of this, and loads only the `Host`.
import type { PolicyName, ResolvedBundle } from "../bundle/types.ts";
import type { Survey } from "../sandbox/survey.ts";
import type { Layout } from "../sandbox/types.ts";
import type { Environment } from "../system/environment.ts";
import type { Log } from "../wire/log.ts";
import type { Gap } from "./plugin/gaps.ts";
import type { Confinement, Plugin, PluginFile } from "./plugin/plugin.ts";

/** By path. What is not text is written as JSON. */
export type Files = Record<string, string | object>;

export interface Plan {
  bundle: ResolvedBundle;
  plugin: PluginFile;
  /** In a dev install: the command that stands in for a server. */
  proxy?(server: string): string[];
}

/** One kind of plugin. */
export interface PluginFormat {
  /** The files that `ab` writes itself, but for skills. */
  files(plan: Plan): Files;
  /** The names that those may take at the top of the plugin's folder. */
  entries: string[];
  gaps: Gap[];
  /** The lines that say how to install the plugin in `dir`. */
  installSteps(name: string, dir: string): string[];
  /** How a skill's text names the plugin's folder and its own. Without this, it takes relative paths. */
  skillPaths?: { plugin: string; skill: string };
  /** What goes beside a skill that only the user may start. */
  userOnlySkill?: Record<string, string>;
  /** Whether the bundle's code and servers must run in a copy, because no file of the plugin may change. */
  runsFromCopy?: boolean;
}

export interface Adapter extends PluginFormat {
  launcher: Launcher;
}

export interface LaunchOptions {
  /** What `installPlugin` wrote. */
  dir: string;
  /** The host gets all of it: its login and its settings may be there. */
  env: Environment;
  log: Log;
  /** The first prompt. Without one, a headless host reads it from stdin. */
  prompt?: string;
  /** One turn without a terminal, in place of the host's chat. */
  headless?: boolean;
  hostArgs?: string[];
}

export interface Watched {
  /** The project, as the host starts. */
  survey: Survey;
  /** For the files of `watch/record.ts`. */
  folder: string;
}

export interface LaunchPlan extends LaunchOptions {
  executable: string;
  plugin: Plugin;
  project: string;
  layout: Layout;
  /** Its `variables` include all of the operator's that commands do not get. */
  confinement: Confinement;
  policy: PolicyName;
  /** Whether the policy lets any address be fetched unasked. */
  mayFetch: boolean;
  hostArgs: string[];
  watch: Watched;
}

export interface Prepared {
  args: string[];
  env: Environment;
  cleanUp?(): void;
}

export interface Launcher {
  /** Arguments that would turn the plugin's guards off, or take the session where they do not reach. */
  refused: string[];
  prepare(plan: LaunchPlan): Promise<Prepared>;
}
