// Who may be reached. Names are looked up in a table, and nothing is connected to.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { Gate } from "../../../src/sandbox/network/gate.ts";
import { formatHost, isListed, parseHostPattern } from "../../../src/system/host-list.ts";
import { failureOf } from "../../support/ab.ts";

const PUBLIC = "93.184.216.34";
const TABLE = { "inner.example.org": ["127.0.0.1"], "mixed.example.org": [PUBLIC, "127.0.0.1"] };

function makeGate(listed, { allowed = [], answers = [] } = {}) {
  const [lookedUp, asked] = [[], []];
  const confirm = async (question) => answers[asked.push(question) - 1];
  const lookUp = async (name) => lookedUp.push(name) && (TABLE[name] ?? [PUBLIC]);
  const gate = new Gate({ listed, allowed }, { confirm, onUnasked() {} }, lookUp);
  const admit = (host, port = 443) => gate.admit({ host, port });
  return { gate, admit, lookedUp, asked, refusal: async (...to) => (await failureOf(admit(...to))).message };
}

test("a listed name gives the addresses that were checked, and another is not even looked up", async () => {
  const { admit, refusal, lookedUp } = makeGate(["*.example.org"]);
  expect(await admit("a.b.example.org")).toEqual([PUBLIC]);
  for (const host of ["example.org", "badexample.org", "a.example.org.test", PUBLIC]) {
    expect(await refusal(host)).toContain(`--allow-net ${host}:443`);
  }
  expect(lookedUp).toEqual(["a.b.example.org"]);
});

test("only the operator opens a name with a private address: no list, no answer and no `true` does", async () => {
  for (const listed of [["*.example.org"], [], true]) {
    const { refusal } = makeGate(listed, { answers: [true, true] });
    for (const host of Object.keys(TABLE)) expect(await refusal(host)).toContain("not a public address");
  }
  const { admit, refusal } = makeGate(true, { allowed: ["inner.example.org:443"] });
  expect(await admit("inner.example.org")).toEqual(["127.0.0.1"]);
  expect(await admit("any.test")).toEqual([PUBLIC]);
  expect(await refusal("inner.example.org", 22)).toContain("not a public address");
});

test("a yes lasts, for that host and port, and a no is asked again in the next command", async () => {
  const { gate, admit, refusal, asked } = makeGate([], { answers: [false, true] });
  await Promise.all([refusal("a.test"), refusal("a.test")]);
  gate.forgetRefusals();
  await admit("a.test");
  gate.forgetRefusals();
  await admit("a.test");
  expect(asked).toHaveLength(2);
  expect(await refusal("a.test", 22)).toContain("not on the list");
});

test("one command cannot ask without end", async () => {
  const { refusal, asked } = makeGate([]);
  await Promise.all(Array.from({ length: 50 }, (_, index) => refusal(`host${index}.test`)));
  expect(asked).toHaveLength(8);
});

test("a host has one spelling, and what is no host is refused", () => {
  const spelt = ["API.Example.com.", "bücher.test:80", "0x7f.1", "::1", "[0:0::1]:8"].map(parseHostPattern);
  expect(spelt.map(formatHost)).toEqual([
    "api.example.com",
    "xn--bcher-kva.test:80",
    "127.0.0.1",
    "[::1]",
    "[::1]:8",
  ]);
  const strays = [
    "",
    "*",
    "*.",
    "a.*.b",
    "*a.b",
    ".a.b",
    "https://a.b",
    "a.b/c",
    "a@b",
    "a:0",
    "a:65536",
    "*.1",
  ];
  expect(strays.filter(parseHostPattern)).toEqual([]);
});

test("a wildcard covers the subdomains of its name, and nothing else", () => {
  const name = fc.array(fc.constantFrom("a", "b", "ab"), { minLength: 1, maxLength: 4 });
  const property = fc.property(name, name, (parent, host) => {
    const isBelow = host.length > parent.length && Bun.deepEquals(host.slice(-parent.length), parent);
    expect(isListed([`*.${parent.join(".")}`], { host: host.join("."), port: 1 })).toBe(isBelow);
  });
  fc.assert(property, { seed: 15, numRuns: 500 });
});
