import { writeFileSync } from "node:fs";

export default {
  description: "Writes stock.txt",
  input: { type: "object" },
  run: (_, { workspace }) => writeFileSync(`${workspace}/stock.txt`, "sencha 12\nassam 7\noolong 2\n"),
};
