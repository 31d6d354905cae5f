const fs = require("node:fs");
const path = require("node:path");

const modules = `${process.env.SKFLOW_PEERS_DIR}/npm/node_modules`;
const { default: client } = require(`${modules}/@actions/artifact`);

const source = path.resolve(process.env.INPUT_PATH.trim());
const isFile = (entry) => fs.statSync(entry, { throwIfNoEntry: false })?.isFile();
const files = fs.globSync([source, `${source}/**`]).filter(isFile);

if (files.length > 0) {
  const root = isFile(source) ? path.dirname(source) : source;
  client.uploadArtifact(process.env.INPUT_NAME, files, root);
} else {
  console.log(`No files were found at ${source}`);
  process.exitCode = process.env["INPUT_IF-NO-FILES-FOUND"] === "error" ? 1 : 0;
}
