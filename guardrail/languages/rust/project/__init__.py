"""The one model of Cargo: manifests, workspaces, lockfiles, configuration and the toolchain."""
