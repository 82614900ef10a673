// skills-ref's command takes one skill, so this spares it a process for each. Usage: FOLDER_OF_SKILLS
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { validate } from "skills-ref";

const folder = process.argv[2];
const results = await Promise.all(readdirSync(folder).map((name) => validate(join(folder, name))));
const faults = results.flat();
console.log(faults.length > 0 ? faults.join("\n") : `${results.length} valid`);
process.exitCode = faults.length > 0 ? 1 : 0;
