"""Complaints' files: in the database, and from there in an S3 bucket if one is set."""
