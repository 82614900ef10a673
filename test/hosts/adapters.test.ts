import { expect, test } from "bun:test";
import { join } from "node:path";
import { HOST_NAMES } from "../../src/wire/hooks.ts";
import { ROOT } from "../support/ab.ts";

const NAME = `(?:${HOST_NAMES.join("|")})`;

/** A name as a string, a key, a property or an adapter's folder: every way to treat one host differently. */
const SINGLES_OUT = new RegExp(`(["'\`])${NAME}\\1|[{,]\\s*${NAME}[:(]|\\w\\.${NAME}\\b|\\./${NAME}/`);

/** The list of hosts, and the two tables that lead from a name to its adapter. */
const TABLES = ["src/hosts/adapters.ts", "src/hosts/hosts.ts", "src/wire/hooks.ts"];

/** Models have these names too, and the template spells out a hook's types for a new bundle. */
const UNRELATED = /^src\/(models\/|cli\/commands\/init\/template)/;

test.each([
  'if (host === "claude") {}',
  "switch (target) { case 'codex': }",
  "const titles = { claude: 1 };",
  "HOSTS.codex.title",
  'import { CODEX } from "../codex/host.ts";',
])("%s singles a host out", (line) => {
  expect(line).toMatch(SINGLES_OUT);
});

test("only its adapter singles a host out", async () => {
  const files = [];
  for (const file of new Bun.Glob("src/**/*.{ts,tsx}").scanSync(ROOT)) {
    const isAdapter = HOST_NAMES.some((name) => file.startsWith(`src/hosts/${name}/`));
    if (isAdapter || UNRELATED.test(file)) continue;
    if (SINGLES_OUT.test(await Bun.file(join(ROOT, file)).text())) files.push(file);
  }
  expect(files.sort()).toEqual(TABLES);
});
