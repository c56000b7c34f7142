"""The readers of single formats. Each gives records as dictionaries, with their places in the file."""
