export * from "../src/api.js";
