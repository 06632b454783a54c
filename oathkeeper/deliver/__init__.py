"""What every way of waking shares: the prompt, and the meaning of HTTP answers."""
