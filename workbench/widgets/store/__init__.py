"""What the panels keep on disk: versions, notes and labels. Nothing here draws."""
