"""Calls to tools inside running text: how Toolformer proposes, writes and runs them."""
