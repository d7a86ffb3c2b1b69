"""Pure rules with no I/O: evidence, facts, urgent words, photos, text folding and hashes."""
