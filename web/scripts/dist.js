// Writes the npm package's files into dist/.

import { join } from "node:path";

import { packageFiles, WEB, writeFolder } from "./package.js";

writeFolder(join(WEB, "dist"), packageFiles());
