import { command } from "../command.ts";
import { flags } from "./serve/flags.ts";

export default command({
  name: "serve",
  description: "Serve a bundle to a team, or to a desktop app over stdio",
  flags,
  run: async (values) => (await import("./serve/run.ts")).runServe(values),
});
