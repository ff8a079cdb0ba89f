"""What a project or a reply declares: manifests, lock files, aliases and commands."""
