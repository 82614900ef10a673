// Gives the text of a PDF. It has a process of its own, because a small file can unpack to any size.
import { getDocumentProxy } from "unpdf";
import { describeError } from "../../../../wire/failure.ts";
import { characterMapFile } from "./character-maps.ts";

export interface Pages {
  first: number;
  count: number;
  /** No page is added once the text would be longer than this. */
  maxLength: number;
}

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

/** PDF.js asks this for character maps, and for fonts and image decoders, which text does not need. */
class BinaryDataFactory {
  async fetch({ kind, filename }: { kind: string; filename: string }): Promise<Uint8Array> {
    if (kind !== "cMapUrl") throw new Error(`${filename} is not included`);
    return (await characterMapFile(filename)).bytes();
  }
}

/** On a thread of its own, since parsing may never give this one back. */
function limitMemory(bytes: number): void {
  const watch = `setInterval(() => process.memoryUsage.rss() > ${bytes} && process.kill(process.pid, "SIGKILL"), 20)`;
  new Worker(URL.createObjectURL(new Blob([watch])));
}

async function plainPage(pdf: Pdf, number: number): Promise<string> {
  const page = await pdf.getPage(number);
  const { items } = await page.getTextContent();
  page.cleanup();
  const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
  return text.trim();
}

async function pageText(pdf: Pdf, number: number): Promise<string> {
  const none = "[No text was found. If it is a scan, pdftoppm -png in bash makes an image to read.]";
  return `[Page ${number} of ${pdf.numPages}]\n${(await plainPage(pdf, number)) || none}`;
}

async function allPages(pdf: Pdf): Promise<string> {
  const pages: string[] = [];
  while (pages.length < pdf.numPages) pages.push(await plainPage(pdf, pages.length + 1));
  return JSON.stringify(pages);
}

async function textOfPages(pdf: Pdf, { first, count, maxLength }: Pages): Promise<string> {
  if (first > pdf.numPages) return `[The file ends at page ${pdf.numPages}.]`;
  let text = await pageText(pdf, first);
  for (let number = first + 1; number <= pdf.numPages; number++) {
    const page = number < first + count && (await pageText(pdf, number));
    if (!page || text.length + page.length > maxLength) {
      return `${text}\n[There is more: read on with offset ${number}.]`;
    }
    text += `\n${page}`;
  }
  return text;
}

/** Reads the file from standard input, and prints the text of these pages, or else a JSON list of all. */
export async function servePdf({ maxMemory, pages }: { maxMemory: number; pages?: Pages }): Promise<never> {
  limitMemory(maxMemory);
  try {
    const pdf = await getDocumentProxy(await Bun.stdin.bytes(), { verbosity: 0, BinaryDataFactory });
    await Bun.write(Bun.stdout, await (pages ? textOfPages(pdf, pages) : allPages(pdf)));
    process.exit(0);
  } catch (error) {
    await Bun.write(Bun.stderr, describeError(error));
    process.exit(1);
  }
}
