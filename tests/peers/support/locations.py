"""Where the checkout, the binary under test and the installed peers are."""

import os
from pathlib import Path

SUPPORT = Path(__file__).resolve().parent
CHECKOUT = SUPPORT.parents[2]

# scripts/peers.sh sets both.
SKFLOW_BIN = Path(os.environ["SKFLOW_BIN"])
PEERS = Path(os.environ["SKFLOW_PEERS_DIR"])

# A folder with the Node kit's files in kit/ and real recipes in recipes/, if there is one.
COMPAT = Path(folder) if (folder := os.environ.get("SKFLOW_COMPAT")) else None

NODE_MODULES = PEERS / "npm" / "node_modules"
