"""The methods that the AG-DRL paper is compared with, and ORCA. Only their training needs torch."""
