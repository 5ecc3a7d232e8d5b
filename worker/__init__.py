"""The pipeline from a video to a verdict, and the services around it."""
