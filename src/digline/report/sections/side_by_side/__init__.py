"""The sections about several targets. An audit has the same ones as any other runs, and those of closed questions."""
