"""From a dataset on disk to prepared data: layouts, face extraction and splits."""
