import { readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";

/** Written by ReportLab, with the script beside it. */
export const CJK_PDF = readFileSync(`${import.meta.dir}/../tools/pdfs/cjk.pdf`);

/** The font `/C`, which relies on a character map that the file does not hold. */
const CHINESE =
  "<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/GBK-EUC-H/DescendantFonts[<</Type/Font" +
  "/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>";

/** A PDF with a page for each content stream, which is packed as often as `times` says. */
export function pdf(streams, times = 1) {
  const pack = (bytes, left) => (left === 0 ? bytes : pack(deflateSync(bytes), left - 1));
  const pages = streams.map((_, index) => `${4 + 2 * index} 0 R`);
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${pages.join(" ")}]/Count ${pages.length}>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ...streams.flatMap((stream, index) => {
      const packed = pack(Buffer.from(stream, "latin1"), times).toString("latin1");
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R/C ${CHINESE}>>>>/Contents ${5 + 2 * index} 0 R>>`,
        `<</Length ${packed.length}/Filter[${"/FlateDecode".repeat(times)}]>>\nstream\n${packed}\nendstream`,
      ];
    }),
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join("");
  return Buffer.from(`%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`, "latin1");
}

export const pdfText = (...lines) =>
  `BT /F 12 Tf 14 TL 72 700 Td ${lines.map((line) => `(${line}) '`).join(" ")} ET`;
