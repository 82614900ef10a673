import { version } from "../../package.json";

export const VERSION: string = version;

export const isCompiled = /^(\/\$bunfs|B:[\\/]~BUN)[\\/]/.test(Bun.main);

/**
 * The command line of this `ab` as it is installed, for another program to run. A child of ours uses `spawnSelf`.
 * It never goes through PATH, where `ab` may be ApacheBench.
 */
export const SELF: [string, ...string[]] = isCompiled
  ? [process.execPath]
  : [process.execPath, "--no-env-file", `${import.meta.dir}/../main.ts`];
