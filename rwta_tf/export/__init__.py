"""SavedModels and the files that TF Serving reads."""
