"""What `volery fly` runs: from the ground to the ground, under an operator's orders. Only `loop` does I/O."""
