"""A chat model that runs in this process, so that a defence can act on each token."""
