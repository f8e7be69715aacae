"""The offline HTML report of a flight."""
