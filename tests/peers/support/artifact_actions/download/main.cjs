const modules = `${process.env.SKFLOW_PEERS_DIR}/npm/node_modules`;
const { default: client } = require(`${modules}/@actions/artifact`);

client
  .getArtifact(process.env.INPUT_NAME)
  .then(({ artifact }) => client.downloadArtifact(artifact.id, { path: process.env.INPUT_PATH }));
