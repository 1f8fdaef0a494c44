"""What every stored file shares: how it is written, locked, recognised and decoded."""
