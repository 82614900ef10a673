import { Receipt } from "../../wire/hosts/receipt.ts";
import { checkDevSession } from "../terminals/host-sessions.ts";
import { type ReceiptServices, receiptProblem, recordReceipt } from "../trace/receipts.ts";
import { type BodyLimit, checked, readUnchecked } from "./decode.ts";
import { processGuard } from "./guard.ts";
import type { Area } from "./router.ts";

const LIMIT: BodyLimit = { maxBytes: 16 * 1024, tooLarge: "receiptTooLarge" };

export function receiptsApi(token: string, services: ReceiptServices): Area {
  return {
    malformed: "receiptRequest",
    authenticate: processGuard(token, "receiptForbidden"),
    routes: {
      "/api/trace/receipts": {
        async POST(call) {
          const body = await readUnchecked(call, LIMIT);
          checkDevSession(Object(body).devSession);
          const receipt = checked(call, Receipt, body);
          const problem = receiptProblem(receipt);
          if (problem) throw call.malformed(problem);
          return void recordReceipt(receipt, services);
        },
      },
    },
  };
}
