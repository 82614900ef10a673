import { expect, test } from "bun:test";
import { baseEnvironment, layered } from "../../src/system/environment.ts";

test("on Windows a child gets its Path beside an env file, and elsewhere names keep their case", () => {
  const layers = [{ PATH: "from the file", token: "t" }, { Path: "C:\\bin" }];
  expect(baseEnvironment(layered(layers, "win32"))).toEqual({ PATH: "C:\\bin" });
  expect(layered(layers, "linux")).toEqual({ PATH: "from the file", token: "t", Path: "C:\\bin" });
});
