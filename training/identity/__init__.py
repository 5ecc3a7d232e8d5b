"""Makes the default face embedder from dlib's recogniser and openly licensed faces."""
