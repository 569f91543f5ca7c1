"""Whether intervals cover, and tests raise false alarms, as often as they claim. Each study is a module with a `run`."""
