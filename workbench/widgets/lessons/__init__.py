"""The lessons' panels."""
