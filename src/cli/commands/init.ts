import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { MANIFESTS, statOf } from "../../bundle/files.ts";
import { footprint } from "../../bundle/footprint.ts";
import { openBundle } from "../../bundle/open.ts";
import { newId } from "../../system/ids.ts";
import { writeWhole } from "../../system/private-files.ts";
import { Failure } from "../../wire/failure.ts";
import { printable, shellWord } from "../../wire/text.ts";
import { command } from "../command.ts";
import { recordConsent } from "../consent.ts";
import { print } from "../output.ts";
import { SCRIPT_FILE, templateFiles } from "./init/template.ts";
import { TYPES, TYPES_FILE } from "./init/types.ts";

export default command({
  name: "init",
  description: "Write a small working bundle",
  flags: {
    dir: { type: "positional", default: ".", description: "The folder, which is made if need be" },
    types: { type: "boolean", description: `Only write ${TYPES_FILE}, in place of an older one` },
  },
  async run({ dir, types }) {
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
    const manifest = MANIFESTS.find(isTaken);
    if (manifest) {
      const hint = "Name another folder. Nothing was changed.";
      throw new Failure("INIT_REFUSED", `${join(dir, manifest)} exists, so this is a bundle already`, {
        hint,
      });
    }

    const inherited = new Set(footprint((await openBundle(dir)).resolved).map(({ digest }) => digest));
    const name = basename(resolve(dir)) || "agent";
    for (const [file, content] of Object.entries(templateFiles(uniqueId(name), name))) {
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
    print(nextSteps(dir));
  },
});

function uniqueId(name: string): string {
  const words = name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? ["agent"];
  return newId(words.join("-").slice(0, 40), 8).replace("_", "-");
}

function nextSteps(dir: string): string {
  const steps = [
    ...(resolve(dir) === resolve(".") ? [] : [`cd ${printable(shellWord(dir))}`]),
    `ab agent --model script:${SCRIPT_FILE} -p hello   # offline, with no key`,
    "ab agent                                       # with ANTHROPIC_API_KEY set",
    "ab test                                        # the tool's unit test",
    "ab dev                                         # the Workbench",
  ];
  return `\nNext:\n${steps.map((step) => `  ${step}`).join("\n")}`;
}
