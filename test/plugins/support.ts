import { scratch } from "../support/ab.ts";

export const makePlugin = (files = {}, manifest = {}) =>
  scratch({ ".claude-plugin/plugin.json": { name: "demo", ...manifest }, ...files });

export const hook = (command, more = {}) => ({ type: "command", command, ...more });

export const hooksFile = (hooks) => ({ hooks });
