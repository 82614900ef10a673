// Files through /v1, with OpenAI's own client.
import { afterAll, beforeAll, expect, test } from "bun:test";
import OpenAI, { toFile } from "openai";
import { failureOf } from "../../support/ab.ts";
import { BYTES, send, team } from "../front-ends-support.ts";

let app: Awaited<ReturnType<typeof team>>;
beforeAll(async () => {
  app = await team();
});
afterAll(() => app[Symbol.asyncDispose]());

const clientOf = (apiKey) => new OpenAI({ baseURL: `${app.url}/v1`, apiKey, maxRetries: 0 });
const asking = (file, text = "Look") => ({
  role: "user",
  content: [
    { type: "text", text },
    { type: "file", file },
  ],
});
const complete = (client, messages, rest) =>
  client.chat.completions.create({ model: "test-agent", messages, ...rest });
const pathIn = ({ choices }) => /<attachment path="(.*?)"/.exec(choices[0].message.content)[1];

test("a file of an earlier message is there again, and a sent one can be fetched by its owner alone", async () => {
  const [alice, bob] = [clientOf(app.alice), clientOf(app.bob)];
  const first = asking({
    filename: "a[1].bin",
    file_data: `data:application/octet-stream;base64,${BYTES.toBase64()}`,
  });
  const answer = await complete(alice, [first]);
  const before = app.model.requests.at(-1).messages[0];
  const messages = [first, answer.choices[0].message, { role: "user", content: send(pathIn(answer)) }];

  const { files, choices } = await complete(alice, messages);
  expect(app.model.requests.at(-1).messages[0]).toEqual(before);
  const [{ id }] = files;
  expect(choices[0].message.content).toContain(`[a\\[1\\].bin](${app.url}/v1/files/${id}/content?key=`);
  const link = /\((\S+)\)$/.exec(choices[0].message.content)[1];
  const click = (url, method = "GET") => fetch(url, { method, headers: { "sec-fetch-site": "cross-site" } });
  expect(Buffer.from(await (await click(link)).bytes())).toEqual(BYTES);
  const another = await alice.files.create({ file: new File(["x"], "x"), purpose: "user_data" });
  const entry = link.replace("/content", "");
  const misses = [
    [`${link}x`],
    [link.replace(id, another.id)],
    [link.split("?")[0]],
    [entry],
    [entry, "DELETE"],
  ];
  const statuses = await Promise.all(misses.map(async (miss) => (await click(...miss)).status));
  expect(statuses).toEqual([404, 404, 401, 401, 401]);
  expect(Buffer.from(await (await alice.files.content(id)).bytes())).toEqual(BYTES);
  const about = await alice.files.retrieve(id);
  expect(about).toMatchObject({ filename: "a[1].bin", bytes: BYTES.length, purpose: "assistants_output" });
  expect(about.expires_at - about.created_at).toBeWithin(86_390, 86_401);
  for (const attempt of [
    bob.files.content(id),
    bob.files.delete(id),
    complete(bob, [asking({ file_id: id })]),
  ].map(failureOf)) {
    expect((await attempt).status).toBe(404);
  }

  const chunks = await Array.fromAsync(await complete(alice, messages, { stream: true }));
  expect(chunks.at(-1).files).toMatchObject([{ size: BYTES.length }]);
  expect(chunks.map(({ choices }) => choices[0].delta.content).join("")).toMatch(/\/content\?key=\S+\)$/);
});

test("a file is created, named by its id, and deleted", async () => {
  const alice = clientOf(app.alice);
  const { id } = await alice.files.create({
    file: await toFile(Buffer.from("a,b\n"), "表.csv"),
    purpose: "user_data",
  });
  const { choices } = await complete(alice, [asking({ file_id: id })]);
  expect(choices[0].message.content).toContain('/表.csv" bytes="4">\n1\ta,b');
  expect(await alice.files.delete(id)).toMatchObject({ deleted: true });
  expect((await failureOf(alice.files.retrieve(id))).status).toBe(404);
});

test.each([
  [{ filename: "a.txt", file_data: "https://example.com/a.txt" }, 400],
  [{ filename: "a.txt" }, 400],
  [{ filename: "..", file_data: "AAAA" }, 400],
  [{ filename: ".env", file_data: "AAAA" }, 403],
])("%j is refused", async (file, status) => {
  expect((await failureOf(complete(clientOf(app.alice), [asking(file)]))).status).toBe(status);
});
