"""`hrpose bench`: a recording through the pipeline, or through DDS and the real node."""
