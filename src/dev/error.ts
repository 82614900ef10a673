import { HttpError } from "../http/error.ts";
import { DEV_ERRORS, type DevErrorName } from "../wire/dev/errors.ts";

export class DevError extends HttpError {
  constructor(name: DevErrorName, message: string) {
    const [code, status] = DEV_ERRORS[name];
    super(status, code, message);
  }
}
