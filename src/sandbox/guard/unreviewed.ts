import { join } from "node:path";

export const handoverFolder = (home: string): string => join(home, "unreviewed", "v1");
