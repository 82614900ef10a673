// Reads a request of any wire format into one shape.

/** Stands for a provider's signature or encryption: it fits one text from one model. */
export const sign = (model, text) => `sig-${Bun.hash(`${model}:${text}`).toString(36)}`;

export const blocksOf = (content) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
export const textsOf = (content) => blocksOf(content).flatMap((block) => block.text ?? []);

function message(role, content, rest) {
  const images = blocksOf(content).filter(({ type }) => type.includes("image")).length;
  return { role, text: textsOf(content).join("\n"), images, calls: [], ...rest };
}

export function parseArguments(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function readAnthropic(body) {
  const messages = body.messages.flatMap(({ role, content }) => {
    const blocks = blocksOf(content);
    if (role === "assistant") {
      const uses = blocks.filter(({ type }) => type === "tool_use");
      const calls = uses.map(({ id, name, input }) => ({ id, tool: name, args: input }));
      return message(role, blocks, { calls, reasoning: blocks.find((block) => block.thinking)?.thinking });
    }
    const end = blocks.findLastIndex(({ type }) => type === "tool_result") + 1;
    const results = blocks.slice(0, end).map((block) => {
      if (block.type !== "tool_result") return message(role, [block]);
      return message("tool", block.content, { callId: block.tool_use_id, isError: block.is_error });
    });
    return end < blocks.length ? [...results, message(role, blocks.slice(end))] : results;
  });
  const tools = body.tools?.map(({ name, description, input_schema }) => ({
    name,
    description,
    input: input_schema,
  }));
  return { system: textsOf(body.system), messages, tools };
}

function readResponses(body) {
  const messages = [];
  const reply = () => {
    if (messages.at(-1)?.role !== "assistant") messages.push(message("assistant", []));
    return messages.at(-1);
  };
  for (const item of body.input) {
    if (item.type?.endsWith("_output")) messages.push(message("tool", item.output, { callId: item.call_id }));
    else if (item.type === "reasoning") reply().reasoning = textsOf(item.summary).join("");
    else if (item.role === "assistant") reply().text += textsOf(item.content).join("\n");
    else if (item.call_id)
      reply().calls.push({
        id: item.call_id,
        tool: item.name,
        args: item.input ?? parseArguments(item.arguments),
      });
    else if (item.role) messages.push(message(item.role, item.content));
  }
  const named = body.tools?.filter(({ name }) => name);
  const tools = named?.map(({ name, description, parameters }) => ({ name, description, input: parameters }));
  return { system: textsOf(body.instructions), messages, tools };
}

function readChat(body) {
  const messages = body.messages.map((entry) =>
    message(entry.role, entry.content, {
      calls: (entry.tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => {
        return { id, tool: name, args: parseArguments(text) };
      }),
      callId: entry.tool_call_id,
      reasoning: entry.reasoning_content,
    }),
  );
  const tools = body.tools?.map(({ function: { name, description, parameters } }) => {
    return { name, description, input: parameters };
  });
  return { system: [], messages, tools };
}

function readOllama(body) {
  const read = readChat(body);
  for (const [index, { images = [], thinking }] of body.messages.entries()) {
    Object.assign(read.messages[index], { images: images.length, reasoning: thinking });
  }
  return read;
}

const READERS = { anthropic: readAnthropic, responses: readResponses, chat: readChat, ollama: readOllama };

export function readRequest(format, body, { headers, signal }) {
  const { system, messages: all, tools = [] } = READERS[format](body);
  const isSystem = ({ role }) => role === "system" || role === "developer";
  const messages = all.filter((entry) => !isSystem(entry));
  return {
    format,
    model: body.model,
    system: [...system, ...all.filter(isSystem).map(({ text }) => text)].join("\n\n"),
    messages,
    last: messages.at(-1),
    tools,
    body,
    headers,
    signal,
  };
}
