// Files whose text is not their bytes.
import { extname } from "node:path";
import { runSelf } from "../../../system/executable.ts";
import { Failure } from "../../../wire/failure.ts";
import type { Pages } from "./pdf/child.ts";

const MAX_PDF_MB = 100;
const MAX_MEMORY_MB = 512;
const DEADLINE_MS = 30_000;
const MB = 1024 * 1024;

/** The cause of a failure that may not come again, as on a machine that is less busy. */
const STOPPED = Symbol("stopped");

export const wasStopped = (error: unknown): boolean => error instanceof Failure && error.cause === STOPPED;

/** Each command writes text to standard output, or to /tmp. */
const CONVERTERS: [extensions: RegExp, what: string, command: (file: string) => string][] = [
  [
    /^\.(xls[xmb]?|ods)$/,
    "a spreadsheet",
    (file) =>
      `soffice --headless --convert-to csv --outdir /tmp ${file} (the first sheet), or Python's pandas.read_excel`,
  ],
  [/^\.(docx|odt|epub)$/, "a document", (file) => `pandoc -t plain ${file}, or unzip -p for its XML`],
  [
    /^\.(doc|pptx?|odp)$/,
    "a document",
    (file) => `soffice --headless --convert-to pdf ${file}, and read the PDF`,
  ],
  [/^\.pdf$/, "a PDF", (file) => `pdftotext ${file} -, or use read`],
];

/** What kind of document a name stands for, and how to get at its text. `word` is the name as a shell takes it. */
export function converterFor(name: string, word: string): { what: string; way: string } | undefined {
  const converter = CONVERTERS.find(([extensions]) => extensions.test(extname(name).toLowerCase()));
  return converter && { what: converter[1], way: converter[2](word) };
}

export const isPdf = (start: Buffer): boolean => start.toString("latin1", 0, 5) === "%PDF-";

/** From the start of a PDF's text. */
export const pageCountOf = (text: string): number => Number(/^\[Page 1 of (\d+)\]/.exec(text)?.[1] ?? 0);

export async function readPdf(
  shown: string,
  { fd, size }: { fd: number; size: number },
  pages?: Pages,
  signal: AbortSignal = new AbortController().signal,
): Promise<string> {
  const unreadable = (problem: string, cause?: unknown): Failure =>
    new Failure("FILE", `${shown} cannot be read as a PDF: ${problem}`, {
      hint: "pdftotext in bash may read it.",
      cause,
    });
  if (size > MAX_PDF_MB * MB) throw unreadable(`it is larger than ${MAX_PDF_MB} MiB.`);
  const args = ["run-pdf", JSON.stringify({ pages, maxMemory: MAX_MEMORY_MB * MB })];
  const { exitCode, stdout, stderr } = await runSelf(args, fd, { timeout: DEADLINE_MS, signal });
  if (exitCode === 0) return stdout;
  if (exitCode === 1 && stderr.trim()) throw unreadable(stderr.trim());
  throw unreadable(`it needs over ${DEADLINE_MS / 1000} s or ${MAX_MEMORY_MB} MiB.`, STOPPED);
}

export const readPdfPages = async (shown: string, file: { fd: number; size: number }): Promise<string[]> =>
  JSON.parse(await readPdf(shown, file));
