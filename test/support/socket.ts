// A client of the socket protocol, and a served bundle to point it at.
import { makeBundle, scratch, startAb } from "./ab.ts";
import { MODELS, startMockModel } from "./mocks/mock-model.ts";

const ENDS = ["assistant.final", "session.interrupted", "error"];

/** Keeps every frame. `next` gives the first that matches and has not been given before. */
function protocolClient(write) {
  const frames = [];
  const taken = new Set();
  const waiting = new Set();
  let count = 0;
  let failure = null;

  const client = {
    frames,
    receive(text) {
      frames.push(JSON.parse(text));
      for (const check of waiting) check();
    },
    fail(error) {
      failure = error;
      for (const check of waiting) check();
    },
    next: (match) =>
      new Promise((resolve, reject) => {
        const isMatch = typeof match === "string" ? ({ type }) => type === match : match;
        const check = () => {
          const frame = frames.find((candidate) => !taken.has(candidate) && isMatch(candidate));
          if (!frame && !failure) return;
          waiting.delete(check);
          if (!frame) return reject(failure);
          taken.add(frame);
          resolve(frame);
        };
        waiting.add(check);
        check();
      }),
    send(type, fields) {
      const id = `${type}-${crypto.randomUUID().slice(0, 8)}-${++count}`;
      write(JSON.stringify({ id, type, ...fields }));
      return id;
    },
    request(type, fields) {
      const id = client.send(type, fields);
      return client.next((frame) => frame.id === id || frame.requestId === id);
    },
    create: async () => (await client.request("session-create")).sessionId,
    end: (id) => client.next((frame) => frame.requestId === id && ENDS.includes(frame.type)),
    /** Gives the frame that ends the turn. */
    say: (sessionId, content) => client.end(client.send("session-message", { sessionId, content })),
    answer: ({ sessionId, requestId, binding }, answer) =>
      client.request("session-answer", { sessionId, requestId, binding, answer }),
    all: (type) => frames.filter((frame) => frame.type === type),
    streamed: () => client.all("assistant.delta").reduce((text, { payload }) => text + payload.token, ""),
  };
  return client;
}

/** Authenticates by message if `token` is given. */
export async function connect({ url, token }, { headers, path = "/" } = {}) {
  const socket = new WebSocket(url.replace("http", "ws") + path, { headers });
  const client = protocolClient((text) => socket.send(text));
  const closed = new Promise((resolve) => socket.addEventListener("close", ({ code }) => resolve(code)));
  closed.then((code) => client.fail(new Error(`The socket closed with ${code}`)));
  socket.onmessage = ({ data }) => client.receive(data);
  await new Promise((resolve, reject) => Object.assign(socket, { onopen: resolve, onerror: reject }));
  if (token) await client.request("auth", { token });
  return Object.assign(client, { socket, closed });
}

/** A bundle, a mock model and a HOME. Each `start` runs another `ab serve` on them. */
export function deployment(replies, { files, args = [], env: extraEnv } = {}) {
  const model = startMockModel(replies);
  const bundle = makeBundle(files);
  const env = { ...model.env, HOME: scratch(), ...extraEnv };
  const start = (more = []) =>
    startAb(["serve", "--bundle", bundle, "--model", MODELS.anthropic, ...args, ...more], { env });
  return { model, bundle, env, start };
}

/** One server with one authenticated client and one session. `await using` stops it. */
export async function served(replies, options) {
  const setup = deployment(replies, options);
  const server = await setup.start();
  const client = await connect(server);
  return {
    ...setup,
    server,
    client,
    sessionId: await client.create(),
    async [Symbol.asyncDispose]() {
      await server.stop("SIGKILL");
      await setup.model.stop();
    },
  };
}
