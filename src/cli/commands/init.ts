import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { BUNDLE_FILES, MANIFESTS, PLUGIN_MANIFEST, statOf } from "../../bundle/files.ts";
import { footprint } from "../../bundle/footprint.ts";
import { openBundle } from "../../bundle/open.ts";
import { offersOf } from "../../models/keys.ts";
import { isScript } from "../../models/open.ts";
import { newId } from "../../system/ids.ts";
import { writeWhole } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import { printable, shellWord } from "../../wire/text.ts";
import { command } from "../command.ts";
import { confirm, recordConsent } from "../consent.ts";
import { usageError } from "../flags.ts";
import { isTerminal, print } from "../output.ts";
import { type Find, findClaudeParts } from "./init/claude.ts";
import { SCRIPT_FILE, templateFiles } from "./init/template.ts";
import { TYPES, TYPES_FILE } from "./init/types.ts";

const WITHOUT_A_KEY = { key: "ANTHROPIC_API_KEY", model: "anthropic/claude-sonnet-5-6" };

export default command({
  name: "init",
  description: "Write a small working bundle",
  flags: {
    dir: { type: "positional", default: ".", description: "The folder, which is made if need be" },
    "from-claude": { type: "boolean", description: "Bring over what .claude/ holds, without asking" },
    types: { type: "boolean", description: `Only write ${TYPES_FILE}, in place of an older one` },
  },
  async run({ dir, types, "from-claude": fromClaude }) {
    if (types) {
      if (!statOf(dir)?.isDirectory()) throw new Failure("INIT_REFUSED", `${dir} is not a folder`);
      writeWhole(join(dir, TYPES_FILE), TYPES);
      return print(`wrote ${printable(join(dir, TYPES_FILE))}`);
    }
    const isTaken = (file: string): boolean => !!lstatSync(join(dir, file), { throwIfNoEntry: false });
    try {
      mkdirSync(dir, { recursive: true });
    } catch (cause) {
      const reason = (cause as NodeJS.ErrnoException).code;
      throw new Failure("INIT_REFUSED", `${dir} cannot be made a folder (${reason})`, { cause });
    }
    const name = basename(resolve(dir)) || "agent";
    const { key, model } = chooseModel();
    const template = templateFiles(uniqueId(name), name, model);
    const finds = findClaudeParts(dir, template[BUNDLE_FILES.APPROVAL_POLICY] ?? "{}");
    if (fromClaude && finds.length === 0)
      throw usageError(`there is nothing to bring from ${join(dir, ".claude")}`);
    if (fromClaude && MANIFESTS.some(isTaken)) return offer(finds, true);
    const manifest = [...MANIFESTS, PLUGIN_MANIFEST].find(isTaken);
    if (manifest) {
      const hint = "Name another folder. Nothing was changed.";
      throw new Failure("INIT_REFUSED", `${join(dir, manifest)} exists, so this is a bundle already`, {
        hint,
      });
    }

    if (finds.length > 0) offer(finds, fromClaude);
    const inherited = new Set(footprint((await openBundle(dir)).resolved).map(({ digest }) => digest));
    for (const [file, content] of Object.entries(template)) {
      const isKept = isTaken(file);
      if (!isKept) {
        mkdirSync(dirname(join(dir, file)), { recursive: true });
        writeFileSync(join(dir, file), content, { flag: "wx" });
      }
      print(`${isKept ? "kept " : "wrote"} ${printable(join(dir, file))}`);
    }

    // What was written here is trusted. Servers and code that the folder already had are still asked about.
    const { resolved } = await openBundle(dir);
    recordConsent(
      resolved,
      footprint(resolved).filter(({ digest }) => !inherited.has(digest)),
    );
    print(nextSteps(dir, key));
  },
});

/** `key` is the variable that it takes to use the model. */
function chooseModel(): { key: string; model: string } {
  const model = process.env.AB_MODEL?.trim();
  // A bundle may not name a script.
  if (model && !isScript(model)) return { key: "AB_MODEL", model };
  return offersOf(process.env).find(({ isReady }) => isReady) ?? WITHOUT_A_KEY;
}

function offer(finds: Find[], isAgreed = false): void {
  print(["From Claude Code:", ...finds.map(({ text }) => `  ${printable(text)}`)].join("\n"));
  if (!finds.some(({ bring }) => bring)) return;
  const canAsk = isTerminal(0) && isTerminal(2);
  if (isAgreed || (canAsk && confirm("Bring these over? [y/N]"))) for (const { bring } of finds) bring?.();
  else print("They were left. `ab init --from-claude` brings them over.");
}

function uniqueId(name: string): string {
  const words = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? ["agent"];
  return newId(words.join("-").slice(0, 40), 8).replace("_", "-");
}

function nextSteps(dir: string, key: string): string {
  const steps = [
    ...(resolve(dir) === resolve(".") ? [] : [`cd ${printable(shellWord(dir))}`]),
    `ab agent --model script:${SCRIPT_FILE} -p hello   # offline, with no key`,
    `ab agent                                       # with ${key} set`,
    "ab test                                        # the tool's unit test",
    "ab dev                                         # the Workbench",
  ];
  return `\nNext:\n${steps.map((step) => `  ${step}`).join("\n")}`;
}
