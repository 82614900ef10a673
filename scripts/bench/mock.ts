// The benchmark's model, in a process of its own. It answers 200 one-word tokens at once, unless the prompt
// is `call <JSON of a tool call>`.
import { startMockModel } from "../../test/support/mocks/mock-model.ts";

export const LAST_WORD = "word199";

export const ANSWER = Array.from({ length: 200 }, (_, index) => `word${index}`).join(" ");

type Message = { role: string; text: string; images: number; isError?: boolean };

export interface Mock extends Disposable {
  url: string;
  env: Record<string, string>;
}

export async function spawnMock(file = import.meta.path): Promise<Mock> {
  const child = Bun.spawn([process.execPath, file], { stdin: "pipe", env: {} });
  const { value } = await child.stdout.getReader().read();
  return { ...JSON.parse(new TextDecoder().decode(value)), [Symbol.dispose]: () => child.kill() };
}

if (import.meta.main) {
  const { url, env } = startMockModel(
    ({ last, messages }: { last: Message; messages: Message[] }) => {
      if (last.isError) return { status: 400, error: last.text };
      // As a provider counts them: an image takes far fewer tokens than its bytes would.
      const input = messages.reduce(
        (sum, { text, images }) => sum + Math.ceil(text.length / 4) + images * 1600,
        1000,
      );
      // News for the model, such as a memory, may come before the prompt.
      const call = last.role === "user" && /^call (.*)/ms.exec(last.text)?.[1];
      return {
        ...(call ? { calls: [JSON.parse(call)] } : { text: ANSWER }),
        usage: { input },
      };
    },
    { record: false },
  );
  console.log(JSON.stringify({ url, env }));
  await Bun.stdin.text();
  process.exit();
}
