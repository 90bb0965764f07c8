"""Training the forecast models on labelled images, and scoring them on images held out."""
