"""An SVM chosen by cross-validation, with Platt's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from suffice.errors import SufficeError

FOLDS = 5


@dataclass(frozen=True)
class Svm:
    """A trained support vector machine, and the regression that turns its margins into probabilities."""

    machine: Pipeline
    platt: LogisticRegression
    spread: float  # of its margins, so that those of different folds can be ranked together

    @classmethod
    def linear(cls, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> "Svm":
        """Train a linear SVM on standardised features."""
        candidates = [make_pipeline(StandardScaler(), LinearSVC(C=c, dual=False)) for c in (0.001, 0.01, 0.1, 1)]
        return cls._best(candidates, features, labels, groups)

    @classmethod
    def cubic(cls, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> "Svm":
        """Train an SVM with a cubic kernel."""
        candidates = [make_pipeline(SVC(kernel="poly", C=c, coef0=offset)) for c in (0.1, 1, 10) for offset in (0, 1)]
        return cls._best(candidates, features, labels, groups)

    @classmethod
    def _best(
        cls, candidates: Sequence[Pipeline], features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> "Svm":
        """Train the candidate that has the best AUC in a cross-validation that splits no group."""
        fewest = min(len(set(groups[labels == label])) for label in (False, True))
        folds = list(StratifiedGroupKFold(min(FOLDS, fewest)).split(features, labels, groups)) if fewest > 1 else []
        if not folds or any(len(set(labels[seen])) < 2 for seen, _ in folds):
            raise SufficeError("Nearly every group of images has the same label, so no comparison can be trained.")
        tried = [
            cross_val_predict(machine, features, labels, cv=folds, method="decision_function") for machine in candidates
        ]
        best = int(np.argmax([roc_auc_score(labels, margins) for margins in tried]))
        spread = float(tried[best].std()) or 1
        platt = LogisticRegression().fit(tried[best][:, None] / spread, labels)
        return cls(candidates[best].fit(features, labels), platt, spread)

    def guess(self, features: np.ndarray) -> np.ndarray:
        """Return each row's margin and its probability of a yes, N x 2."""
        margins = self.machine.decision_function(features) / self.spread
        return np.column_stack([margins, self.platt.predict_proba(margins[:, None])[:, 1]])

    @property
    def weights(self) -> np.ndarray:
        """Return a linear SVM's weight for each standardised feature."""
        return np.asarray(self.machine[-1].coef_[0] / self.spread)
