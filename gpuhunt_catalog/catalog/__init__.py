"""What a reader holds: snapshots of the providers, and the answers drawn from them."""
