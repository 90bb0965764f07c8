"""Running the models for many images, in this process, in other processes or on a cluster."""
