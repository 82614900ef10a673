// How much of each request a prompt cache could serve, over a long session. `BENCH_BINARY` names another `ab`.
import { FORMATS, isSummary, measureReuse, playSession } from "../../test/support/prefix.ts";

const SESSION = { turns: 100, contextWindow: 32_000, binary: process.env.BENCH_BINARY };

export const columns = ["Requests that extend the last", "Bytes reusable", "Summaries", "Refused requests"];

const percent = (part: number, whole: number): string => `${((100 * part) / whole).toFixed(1)}%`;

export default async function* prefix(): AsyncGenerator<string[]> {
  for (const [format, model] of Object.entries(FORMATS)) {
    const { requests, refusals } = await playSession({ ...SESSION, model });
    const { compared, extending, bytes, reusable } = measureReuse(requests);
    yield [
      format,
      `${extending} of ${compared} (${percent(extending, compared)})`,
      percent(reusable, bytes),
      `${requests.filter(isSummary).length}`,
      `${refusals.length}`,
    ];
  }
}
