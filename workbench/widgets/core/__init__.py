"""What every panel is made of: the frame, jobs, and plain controls."""
