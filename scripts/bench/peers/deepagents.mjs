// Deep Agents behind node:http, with no login and with sessions in memory only. Usage: PORT
// POST /THREAD with a prompt streams the answer as plain text.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { ChatAnthropic } from "@langchain/anthropic";
import { MemorySaver } from "@langchain/langgraph";
import { createDeepAgent } from "deepagents";

const agent = createDeepAgent({
  model: new ChatAnthropic({ model: "claude-sonnet-4-6", anthropicApiUrl: process.env.ANTHROPIC_BASE_URL }),
  checkpointer: new MemorySaver(),
});

createServer(async (request, response) => {
  if (request.method === "POST") {
    const messages = [{ role: "user", content: await text(request) }];
    const options = { streamMode: "messages", configurable: { thread_id: request.url } };
    for await (const [chunk] of await agent.stream({ messages }, options)) {
      if (chunk.text) response.write(chunk.text);
    }
  }
  response.end();
}).listen(Number(process.argv[2]), "127.0.0.1");
