// One prompt through each of `ab serve`'s protocols. Each gives its last reply as text.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { connect } from "../support/socket.ts";
import { post } from "./front-ends-support.ts";

/** `trace` is a W3C trace context, which goes where that protocol has it. */
export const PROTOCOLS = {
  async socket(url, token, content, trace = {}) {
    const client = await connect({ url, token });
    const end = await client.end(
      client.send("session-message", { sessionId: await client.create(), content, ...trace }),
    );
    client.socket.close();
    return JSON.stringify(end);
  },
  async openai(url, token, content, trace = {}) {
    const body = { model: "test-agent", messages: [{ role: "user", content }] };
    const response = await post(`${url}/v1/chat/completions`, token, body, trace);
    return `${response.status} ${await response.text()}`;
  },
  async mcp(url, token, message, trace = {}) {
    const client = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit }));
    const result = await client.callTool({ name: "chat", arguments: { message }, _meta: trace });
    await client.close();
    return JSON.stringify(result);
  },
  async a2a(url, token, text, trace = {}) {
    const message = { kind: "message", messageId: "m", role: "user", parts: [{ kind: "text", text }] };
    const body = {
      jsonrpc: "2.0",
      id: 1,
      method: "message/send",
      params: { message, configuration: { blocking: true } },
    };
    return (await post(`${url}/a2a`, token, body, trace)).text();
  },
};
