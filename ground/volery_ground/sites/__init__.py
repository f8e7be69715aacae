"""`volery site` and `volery init`: from a user's own files to a mission."""
