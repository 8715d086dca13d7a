"""The store: SQL, blobs and the feature cache together."""
