"""The one trainer, what it is trained on, and what it leaves."""
