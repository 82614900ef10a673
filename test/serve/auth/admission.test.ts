import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { GOOGLE, isAdmitted, isRule } from "../../../src/serve/auth/admission.ts";
import { cookie } from "../../../src/serve/auth/cookies.ts";

const verified = (email, more) => ({ iss: "https://id.test", email, email_verified: true, ...more });

test.each([
  ["ann@example.com", verified("Ann@Example.com"), true],
  ["ann@example.com", verified("joann@example.com"), false],
  ["kim@example.com", verified("\u212aim@example.com"), false],
  ["ann@example.com", verified("ann@example.com", { email_verified: "true" }), true],
  ["ann@example.com", verified("ann@example.com", { email_verified: "false" }), false],
  ["@example.com", verified("ann@example.com", { email_verified: undefined }), false],
  ["@example.com", verified("ann@example.com", { iss: GOOGLE }), false],
  ["@example.com", verified("ann@example.com", { iss: GOOGLE, hd: "example.com" }), true],
  ["groups=cn=support", { groups: ["cn=sales", "cn=support"] }, true],
  ["groups=support", { groups: "support-alumni" }, false],
  ["groups=undefined", {}, false],
  ["staff=true", { staff: true }, true],
  ["*", {}, true],
])("the rule %s, for %j, gives %p", (rule, claims, isIn) => {
  expect(isRule(rule)).toBe(true);
  expect(isAdmitted([rule], claims)).toBe(isIn);
});

test("a domain admits no longer or shorter one", () => {
  const affix = fc.stringMatching(/^[a-z.-]{0,4}$/);
  const property = fc.property(affix, affix, (before, after) => {
    const isIn = isAdmitted(["@example.com"], verified(`ann@${before}example.com${after}`));
    expect(isIn).toBe(before + after === "");
  });
  fc.assert(property, { seed: 1, examples: [["", ""]] });
});

test("what only looks like a rule is none", () => {
  const texts = [
    "",
    "example.com",
    "*@example.com",
    "@*.example.com",
    "ann@",
    "groups=",
    "email=ann@example.com",
  ];
  expect(texts.filter(isRule)).toEqual([]);
});

test("over HTTPS, no other host can read or plant a cookie, and two servers on one host keep theirs apart", () => {
  const [team, other] = ["team", "other"].map((path) => cookie("pass", new URL(`https://ab.test/${path}/`)));
  const [, line] = team.write("a.李; b");
  expect(line).toMatch(/^__Host-[^;]+; Path=\/; Secure; HttpOnly; SameSite=Lax$/);
  const request = new Request("https://ab.test/", { headers: { cookie: line.split(";")[0] } });
  expect([team.read(request), other.read(request)]).toEqual(["a.李; b", undefined]);
});
