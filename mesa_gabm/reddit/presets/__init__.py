"""Who acts when: the default community, and the paper's."""
