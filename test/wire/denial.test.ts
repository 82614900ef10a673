import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { denialNote } from "../../src/wire/hosts/denial.ts";

test("a note names the rule, or keeps a hook's own words and no path", () => {
  expect(denialNote('Denied: the rule "bash(rm *)" denies it', "rm x")).toBe(
    'the rule "bash(rm *)" denies it',
  );
  expect(denialNote("Keep out of /etc/ssl, please", {})).toBe("Keep out of … please");
});

test("no part of the payload that a hook quotes is in the note", () => {
  const property = fc.property(fc.stringMatching(/^[a-z]{8,40}$/), fc.nat(4), (secret, start) => {
    expect(denialNote(`NEVER "${secret.slice(start)}"`, { deep: [`a ${secret}`] })).toBe('NEVER "…"');
  });
  fc.assert(property, { seed: 20 });
});
