"""The cortical column: its network, its reward rules and its classifier."""
