// Where handovers are kept. Every command looks here, so this file loads nothing else.
import { join } from "node:path";

export const handoverFolder = (home: string): string => join(home, "unreviewed", "v1");
