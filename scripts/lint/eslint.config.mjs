import { createRequire } from "node:module";

const requirePeer = createRequire(`${process.env.SKFLOW_PEERS_DIR}/npm/`);

export default [
  requirePeer("@eslint/js").configs.recommended,
  {
    languageOptions: { globals: requirePeer("globals").node },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
