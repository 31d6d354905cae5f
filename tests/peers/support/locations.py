"""Where the checkout, the binary under test and the installed peers are."""

import os
from pathlib import Path

SUPPORT = Path(__file__).resolve().parent
CHECKOUT = SUPPORT.parents[2]

# scripts/peers.sh sets both.
SKFLOW_BIN = Path(os.environ["SKFLOW_BIN"])
PEERS = Path(os.environ["SKFLOW_PEERS_DIR"])

NODE_MODULES = PEERS / "npm" / "node_modules"
