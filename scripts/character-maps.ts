// Packs the character maps of the PDF.js that unpdf holds, which leaves them out, together with their licence.
// pdfjs-dist is no dependency, because it would install 38 MB and a native canvas for the sake of 1 MB.
import { basename, dirname } from "node:path";
import { version } from "unpdf/pdfjs";
import { download } from "./download.ts";

const maps: Record<string, Uint8Array> = {};
for (const [path, file] of await download(`pdfjs-dist@${version}`)) {
  if (dirname(path) === "package/cmaps") maps[basename(path)] = await file.bytes();
}
if (!maps.LICENSE) throw new Error("pdfjs-dist no longer has cmaps/LICENSE");
const archive = new Bun.Archive(maps, { compress: "gzip", level: 12 });
await Bun.write("src/tools/builtin/files/pdf/character-maps.tar.gz", await archive.bytes());
