"""What `volery fly` runs: from the ground to the ground, under an operator's orders. `loop` does the I/O."""
