import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { writeExecutable } from "../../../bundle/archive/compile.ts";
import { findEmbedded } from "../../../bundle/archive/embedded.ts";
import { statOf } from "../../../bundle/files.ts";
import { mebibytes } from "../../../bundle/limits.ts";
import type { ResolvedBundle } from "../../../bundle/types.ts";
import { RUNNING } from "../../../system/executable.ts";
import { isCompiled } from "../../../system/self.ts";
import { Failure } from "../../../wire/failure.ts";
import { counted, printable } from "../../../wire/text.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../../bundle.ts";
import { command } from "../../command.ts";
import { usageError } from "../../flags.ts";
import { log, print } from "../../output.ts";
import { filesToPack, withArchive } from "./archive.ts";

const UNSIGNABLE =
  "codesign cannot sign this file, so Gatekeeper refuses a copy that a browser or a mail program saves. " +
  "One from curl, scp or a package manager runs.";

export default command({
  name: "compile",
  description: "Write one executable that holds ab and a bundle",
  flags: {
    ...DIR_FLAGS,
    out: { type: "string", valueHint: "file", required: true, description: "The executable" },
  },
  async run(flags) {
    if (!isCompiled) {
      const hint = "Build it with `npm run build`, and run dist/ab compile.";
      throw new Failure("NOT_COMPILED", "this ab runs from its source, so it has no executable to copy", {
        hint,
      });
    }
    const out = process.platform === "win32" ? flags.out.replace(/(\.exe)?$/i, ".exe") : flags.out;
    if (existsSync(out) && !(statOf(out)?.isFile() && findEmbedded(out))) {
      throw usageError(`--out would replace ${out}, which \`ab compile\` did not write`, "Name a new file.");
    }
    const { resolved } = await requireBundle(bundlePath(flags));
    const files = filesToPack(resolved, out);
    const program = existsSync(RUNNING) ? RUNNING : process.execPath;
    await withArchive(files, (archive) => writeExecutable(program, archive, resolve(out)));

    for (const name of programsOf(resolved))
      log("warn", `an MCP server needs ${name}, which the file does not hold`);
    if (process.platform === "darwin") log("warn", UNSIGNABLE);
    const size = `${counted(files.length, "file")}, ${mebibytes(statSync(out).size)}`;
    print(`${printable(out)}: ${size}, for ${process.platform}-${process.arch}`);
  },
});

/** The programs that its servers take from PATH. */
const programsOf = ({ mcpServers }: ResolvedBundle): Set<string> =>
  new Set(
    mcpServers.flatMap((server) =>
      server.transport === "stdio" && !/[/$]/.test(server.command) ? server.command : [],
    ),
  );
