"""What the entries mean: freezes, registrations, looks and standing."""
