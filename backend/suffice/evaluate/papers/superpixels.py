"""Jain & Grauman's foreground estimate: saliency, smoothed over superpixels and then co-segmented (section 3.3)."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from suffice.imaging.images import Image, Mask

COLOUR_BINS = 8  # of each channel


def superpixels(image: Image) -> np.ndarray:
    """Return each pixel's superpixel, numbered from 0."""
    return np.asarray(felzenszwalb(image, scale=50, sigma=0.5, min_size=30))


def means(values: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Return the mean of the values over each superpixel."""
    return np.asarray(np.bincount(segments.ravel(), values.ravel()) / np.bincount(segments.ravel()))


def estimate(images: Sequence[Image], segments: Sequence[np.ndarray], salient: Sequence[Mask]) -> list[Mask]:
    """Return the foregrounds of one group of related images.

    A step that would leave an image with no foreground is passed over.
    """
    labels = [means(*pair) > 0.5 for pair in zip(salient, segments, strict=True)]
    if len(images) > 1 and len(set(np.concatenate(labels))) == 2:
        features = [appearance(*pair) for pair in zip(images, segments, strict=True)]
        svm = region_classifier(features, labels)
        labels = [new if new.any() else old for new, old in zip(map(svm.predict, features), labels, strict=True)]
    return [
        is_object[numbers] if is_object.any() else mask
        for is_object, numbers, mask in zip(labels, segments, salient, strict=True)
    ]


def region_classifier(features: Sequence[np.ndarray], labels: Sequence[np.ndarray]) -> Pipeline:
    """Train a linear SVM that tells the object's superpixels from the background's, given those of several images."""
    return make_pipeline(StandardScaler(), LinearSVC(dual=False)).fit(np.concatenate(features), np.concatenate(labels))


def appearance(image: Image, segments: np.ndarray) -> np.ndarray:
    """Return each superpixel's colour histograms, texture, and distance from the centre."""
    bins = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL) // (256 // COLOUR_BINS)
    texture = np.abs(cv2.Laplacian(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.CV_32F))
    down, across = np.indices(segments.shape)
    off_centre = np.hypot(down / segments.shape[0] - 0.5, across / segments.shape[1] - 0.5)
    planes = [bins[..., channel] == level for channel in range(3) for level in range(COLOUR_BINS)]
    return np.column_stack([means(plane, segments) for plane in (*planes, np.log1p(texture), off_centre)])
