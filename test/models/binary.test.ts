import { afterAll, expect, test } from "bun:test";
import { makeBundle, runAb, scratch } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { IMAGE, png } from "./harness.ts";

const service = startMockModel("direct");
/** A plain HTTP proxy is sent the whole request, so a second mock can stand in for one. */
const proxy = startMockModel("proxied");
const thinker = startMockModel([
  { reasoning: "Hm.", calls: [{ tool: "read", args: { path: "a.txt" } }] },
  ({ last }) => last.text,
]);
afterAll(() => Promise.all([service, proxy, thinker].map((mock) => mock.stop())));

const prompt = (model, options) =>
  runAb(["agent", "--bundle", makeBundle(), "--model", model, "--allow", "read", "-p", "Hi"], options);

test.each([...Object.values(MODELS), "gemini-3-pro", "deepseek-flash"])(
  "%s reasons, calls a tool and answers",
  async (model) => {
    const { code, stdout } = await prompt(model, {
      env: thinker.env,
      cwd: scratch({ "a.txt": "from the file" }),
    });
    expect([code, stdout, thinker.refusals]).toEqual([0, expect.stringContaining("from the file"), []]);
  },
);

test.each([
  [["HTTP_PROXY"], "proxied"],
  [["http_proxy"], "proxied"],
  [["HTTP_PROXY", "no_proxy"], "direct"],
  [["http_proxy", "NO_PROXY"], "direct"],
])("with %j the request is %s", async ([through, except], route) => {
  const env = { ...service.env, [through]: proxy.url, ...(except && { [except]: "127.0.0.1" }) };
  for (const model of [MODELS.anthropic, MODELS.chat])
    expect((await prompt(model, { env })).stdout.trim()).toBe(route);
});

test("a tall image is scaled, a damaged one is left out, and the next run sends the same", async () => {
  const read = (path) => ({ reasoning: "Hm.", calls: [{ tool: "read", args: { path } }] });
  const steps = [read("tall.png"), read("damaged.png"), "Seen.", "Again."];
  const mock = startMockModel(({ body, messages }) =>
    JSON.stringify(body).includes(`"${IMAGE.data}"`)
      ? { status: 400, error: "Could not process image" }
      : steps[messages.filter(({ role }) => role === "assistant").length],
  );
  const bytes = ({ data }) => Buffer.from(data, "base64");
  const cwd = scratch({ "tall.png": bytes(png(100, 8500)), "damaged.png": bytes(IMAGE) });
  const args = [
    "agent",
    "--bundle",
    makeBundle(),
    "--model",
    "claude-sonnet-5-6",
    "--allow",
    "read",
    "-p",
    "Look",
  ];
  const options = { cwd, env: { ...mock.env, HOME: scratch() } };
  const answers = [
    (await runAb(args, options)).stdout,
    (await runAb([...args, "--continue"], options)).stdout,
  ];
  await mock.stop();
  expect([answers, mock.refusals]).toEqual([["Seen.\n", "Again.\n"], []]);
  const imagesOf = ({ messages }) => messages.reduce((sum, { images }) => sum + images, 0);
  expect(mock.requests.map(imagesOf)).toEqual([0, 1, 2, 1, 1]);
});
