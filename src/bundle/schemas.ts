// The bundle's configuration files. These check them, and are published for editors in schemas/.

import {
  type TArray,
  type TInteger,
  type TNull,
  type TRecord,
  type TString,
  type TUnion,
  Type,
} from "@sinclair/typebox";
import { oneOf } from "../wire/schema.ts";
import { EFFORTS } from "../wire/settings.ts";
import { MODES, POLICIES } from "./types.ts";

const text = (description: string): TString => Type.String({ minLength: 1, description });
const texts = (description: string): TArray<TString> => Type.Array(Type.String(), { description });
const count = (description: string): TInteger =>
  Type.Integer({ minimum: 1, maximum: 2 ** 53 - 1, description });
const nullable = (description: string): TUnion<[TString, TNull]> =>
  Type.Union([Type.String({ minLength: 1 }), Type.Null()], { description });
const scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);
const scalars = (description: string): TRecord<TString, typeof scalar> =>
  Type.Record(Type.String(), scalar, { description });
const $schema = text("The JSON Schema that an editor checks this file with");

const scope = oneOf(["thread", "assistant"], {
  default: "thread",
  description: "A workspace for each conversation (thread) or for each user (assistant)",
});

export const LimitsTable = Type.Partial(
  Type.Object({
    steps: count("Model calls"),
    tokens: count("Tokens of all prompts and replies"),
    cost: Type.Number({ exclusiveMinimum: 0, description: "US dollars", expected: "a number above 0" }),
    seconds: count("Seconds from the prompt to the answer"),
  }),
  {
    description: "The most that one turn may take, with its subagents and compactions",
    expected: "a table",
    additionalProperties: false,
  },
);

export const ManifestFile = Type.Partial(
  Type.Object({
    $schema,
    id: nullable("What stored sessions and memories belong to; pack and build need it"),
    name: nullable("The name that people see"),
    description: Type.String({ description: "What the agent does" }),
    version: Type.String({ default: "0.1.0", description: "A semantic version" }),
    defaultModel: nullable("provider/model, or a well-known model name"),
    mode: oneOf(MODES, {
      default: "local",
      description: "hosted runs no code from the bundle",
    }),
    sandbox: scope,
    tools: texts("The built-in tools that the agent gets; all of them if absent"),
    env: Type.Array(Type.String({ pattern: "^[A-Za-z_][A-Za-z0-9_]*$" }), {
      description: "The variables that tools and hooks get",
      expected: 'a list of names without values, such as ["JIRA_TOKEN"]',
    }),
    effort: oneOf(EFFORTS, { description: "How hard the model thinks" }),
    temperature: Type.Number({
      minimum: 0,
      maximum: 2,
      description: "Left out for a model that refuses it",
      expected: "a number from 0 to 2",
    }),
    maxOutputTokens: count("The most tokens that one reply may take"),
    fallbackModels: texts("Tried in order when a model is overloaded, down or out of quota"),
    limits: LimitsTable,
    outputSchema: Type.Union([Type.String({ minLength: 1 }), Type.Record(Type.String(), Type.Unknown())], {
      description: "A JSON Schema that the answer must fit, or the bundle's file that holds one",
      expected: "a file's path or a table",
    }),
  }),
  { title: "Agent bundle manifest", additionalProperties: false },
);

export const ApprovalFile = Type.Partial(
  Type.Object({
    $schema,
    policy: oneOf(POLICIES, {
      default: "strict",
      description: "Ask before every call (strict), before high-risk calls (trusted) or never (autopilot)",
    }),
    allow: texts("Calls that run without asking, such as bash(git status*)"),
    ask: texts("Calls that always need approval"),
    deny: texts("Calls that never run"),
  }),
  { title: "Agent bundle approval policy", additionalProperties: false },
);

export const SandboxFile = Type.Partial(
  Type.Object({
    $schema,
    scope,
    ttl: count("Milliseconds after which a private workspace is deleted"),
    ttlMs: count("Another spelling of ttl"),
    idleTimeout: count("Idle milliseconds after which a sandbox's processes stop (300000)"),
    idleTtlMs: count("Another spelling of idleTimeout"),
    network: Type.Union([Type.Boolean(), Type.Array(Type.String())], {
      default: false,
      description:
        "Whether commands can reach the network, or the hosts that they can, such as *.example.com",
      expected: "true, false or a list of hosts",
    }),
    maxRunMs: count("Milliseconds that one command may run"),
    maxFileBytes: count("The largest file that a command may write"),
    maxProcessCount: count("Processes and threads of one user's commands (512 in private workspaces)"),
    maxMemoryMb: count("MiB of memory for one user's commands (2048 in private workspaces)"),
    maxDiskMb: count("MiB of disk for one user's private workspaces and their /tmp (2048)"),
  }),
  { title: "Agent bundle sandbox policy", additionalProperties: false },
);

export const ServerEntry = Type.Partial(
  Type.Object({
    name: Type.String({ description: "Its tools are mcp__<name>__<tool>" }),
    description: Type.String({ description: "A note for readers" }),
    transport: Type.String({ description: "stdio, sse or streamable-http; implied by command or url" }),
    type: Type.String({ description: "Another spelling of transport" }),
    command: Type.String({ description: "The program of a stdio server" }),
    args: Type.Array(scalar, { description: "Its arguments" }),
    env: scalars("Its variables, beyond a small base set"),
    cwd: text("Its folder (the bundle)"),
    url: Type.String({ description: "The address of a remote server" }),
    httpUrl: Type.String({ description: "Another spelling of url" }),
    serverUrl: Type.String({ description: "Another spelling of url" }),
    headers: scalars("Sent with each request"),
    oauth: Type.Union(
      [
        Type.Partial(
          Type.Object({ clientId: Type.String(), clientSecret: Type.String(), scope: Type.String() }),
        ),
        // Other programs switch it on and off.
        Type.Boolean(),
      ],
      {
        description: "A registered OAuth client",
        expected: "an object with clientId, clientSecret or scope",
      },
    ),
    timeout: count("Milliseconds that a call may go without an answer or progress"),
    optional: Type.Boolean({ default: false, description: "Whether the agent may run without it" }),
    shared: Type.Boolean({ default: false, description: "true gives all users one process or session" }),
    enabled: Type.Boolean({ default: true, description: "false leaves it out" }),
    disabled: Type.Boolean({ default: false, description: "true leaves it out" }),
  }),
  { additionalProperties: false },
);
