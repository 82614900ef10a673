// Where handovers are kept. Every command looks here, so this file loads nothing else.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

export const handoverFolder = (home: string): string => join(home, "unreviewed", "v1");

export const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
