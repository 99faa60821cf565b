// The type checker fails here if the code does not offer what api.d.ts promises.

import type * as api from "../src/api.js";
import * as code from "../src/index.js";

export const functions: Omit<typeof api, "Stream" | "StapesError"> = code;
export const stream: Pick<typeof api.Stream, "create"> = code.Stream;
export const error: typeof Error.prototype = new code.StapesError() satisfies api.StapesError;
