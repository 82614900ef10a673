import { parseOci } from "../../../bundle/remote/address.ts";
import { pushArchive } from "../../../bundle/remote/oci/artifact.ts";
import { shownPath } from "../../../bundle/remote/shown.ts";
import { counted } from "../../../wire/text.ts";
import { bundlePath, DIR_FLAGS, requireBundle } from "../../bundle.ts";
import { command } from "../../command.ts";
import { usageError } from "../../flags.ts";
import { log, print } from "../../output.ts";
import { archiveName, filesToPack, withArchive } from "./archive.ts";

export default command({
  name: "push",
  description: "Pack a bundle and publish it in an OCI registry",
  flags: {
    address: { type: "positional", required: true, description: "Where to: oci://REGISTRY/NAME:TAG" },
    ...DIR_FLAGS,
  },
  async run(flags) {
    const address = flags.address.startsWith("oci://") ? parseOci(flags.address) : undefined;
    if (!address || address.pin) {
      const hint = "Write: ab push oci://REGISTRY/NAME:TAG [DIR]";
      throw usageError(`${shownPath(flags.address)} is not a tag in a registry`, hint);
    }
    const { resolved } = await requireBundle(bundlePath(flags));
    const files = filesToPack(resolved);
    const name = archiveName(resolved);
    const digest = await withArchive(files, (path) =>
      pushArchive(address, { path, name }, resolved.manifest),
    );
    log("info", `Pushed ${counted(files.length, "file")} to ${address.shown}`);
    print(`${address.source}@${digest}`);
  },
});
