"""The Playground, and the parts that only it uses."""
