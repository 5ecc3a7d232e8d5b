"""Messages and the model manifest. Data only: nothing here imports torch."""
