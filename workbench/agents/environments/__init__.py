"""What an agent can act on: pages, tools and two games."""
