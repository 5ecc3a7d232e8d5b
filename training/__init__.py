"""Makes, measures and compiles model bundles."""
