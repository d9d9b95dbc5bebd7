//! The Kubernetes machinery that every reconciler shares.
