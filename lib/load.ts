// Loads a bundle for a caller under Node, and prints `{bundle}` or `{error}`.
import { loadBundle } from "../src/index.ts";

const [cwd, path]: [string, string] = JSON.parse(process.argv[2] as string);
process.chdir(cwd);
const outcome = await loadBundle(path).then(
  (bundle) => ({ bundle }),
  ({ message, code, hint }) => ({ error: { message, code, hint } }),
);
await Bun.write(Bun.stdout, JSON.stringify(outcome));
