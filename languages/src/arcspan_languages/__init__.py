"""arcspan's models for languages other than English. Each folder here is one."""
