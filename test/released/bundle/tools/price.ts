export default {
  description: "The price of a tea",
  input: { type: "object", properties: { of: { type: "string" } }, required: ["of"] },
  run: ({ of }) =>
    of === "sencha" ? "3.50" : { content: [{ type: "text", text: "Sold out" }], isError: true },
};
