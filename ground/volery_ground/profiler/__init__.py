"""`volery profile`: timing a load, and what is made of the times."""
