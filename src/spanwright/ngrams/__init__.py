"""N-gram language models as arrays: the table, its estimation, sampling and ARPA files."""
