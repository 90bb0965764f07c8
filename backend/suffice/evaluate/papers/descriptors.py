"""The hand-designed descriptors of a whole image that Gurari et al. compare: GIST, HOG and Fisher vectors."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from scipy import fft
from skimage.feature import fisher_vector, hog
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from suffice.imaging.images import Image, resize

SIDE = 128
SCALES, DIRECTIONS, BLOCKS = 4, 8, 4  # of GIST's filters, and the blocks along a side over which they are averaged
SIFT_STEP, SIFT_SIZES = 10, (3, 5)  # pixels between the patches, and their keypoints' sizes
REDUCED, WORDS, LEARNED_FROM = 48, 32, 15_000  # dimensions of a patch, Gaussians, and the patches that they are fit to


def gradients(image: Image) -> np.ndarray:
    """Return the image's histograms of oriented gradients (HOG)."""
    square = resize(image, height=SIDE, width=SIDE)
    return np.asarray(hog(square, pixels_per_cell=(16, 16), cells_per_block=(2, 2), channel_axis=2))


def gist(image: Image) -> np.ndarray:
    """Return the energy of Gabor filters by scale, direction and block (Oliva & Torralba 2001)."""
    light = np.log1p(_grey(image).astype(np.float32))
    detail = light - cv2.GaussianBlur(light, (0, 0), 8)
    contrast = 0.2 + np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 8))
    energy = np.abs(fft.ifft2(fft.fft2(detail / contrast) * _gabor_filters()))
    return np.asarray(energy.reshape(-1, BLOCKS, SIDE // BLOCKS, BLOCKS, SIDE // BLOCKS).mean(axis=(2, 4)).ravel())


def patches(image: Image) -> np.ndarray:
    """Return SIFT descriptors on a regular grid, N x 128."""
    places = range(SIFT_STEP, SIDE - SIFT_STEP // 2, SIFT_STEP)
    points = [cv2.KeyPoint(x, y, size, 0) for x in places for y in places for size in SIFT_SIZES]
    return np.asarray(cv2.SIFT.create().compute(_grey(image), points)[1], np.uint8)


def fisher_vectors(by_image: Sequence[np.ndarray], seen: np.ndarray) -> np.ndarray:
    """Return each image's improved Fisher vector (Perronnin et al. 2010), with a mixture fit to the rows `seen`."""
    known = np.concatenate([by_image[row] for row in np.flatnonzero(seen).tolist()])
    known = np.sqrt(np.random.default_rng(0).permutation(known)[:LEARNED_FROM], dtype=float)
    reduction = PCA(REDUCED, random_state=0).fit(known)
    mixture = GaussianMixture(WORDS, covariance_type="diag", tol=0.02, random_state=0).fit(reduction.transform(known))
    reduced = (reduction.transform(np.sqrt(found, dtype=float)) for found in by_image)
    return np.array([fisher_vector(found, mixture, improved=True) for found in reduced])  # type: ignore[no-untyped-call]


def _grey(image: Image) -> np.ndarray:
    return cv2.cvtColor(resize(image, height=SIDE, width=SIDE), cv2.COLOR_RGB2GRAY)


@cache
def _gabor_filters() -> np.ndarray:
    """Return the filters in the frequency domain. Each passes one band of frequencies in one direction."""
    down, across = np.meshgrid(fft.fftfreq(SIDE), fft.fftfreq(SIDE), indexing="ij")
    waves, filters = across + 1j * down, []
    for scale in range(SCALES):
        band = np.exp(-3.5 * (np.abs(waves) / (0.3 / 1.85**scale) - 1) ** 2)
        for direction in range(DIRECTIONS):
            aside = np.angle(waves * np.exp(-1j * np.pi * direction / DIRECTIONS))
            filters.append(band * np.exp(-2 * np.pi * aside**2))
    return np.array(filters, np.float32)
