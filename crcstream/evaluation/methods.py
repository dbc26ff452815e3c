"""The classifiers that can be compared, named as on the command line: `lgsr:sigma=0.5,alpha_group=0.01`."""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from crcstream.classify import estimators
from crcstream.classify.arrays import Floats, unit_rows
from crcstream.classify.estimators.base import CollaborativeClassifier, ResidualClassifier
from crcstream.errors import SettingsError
from crcstream.evaluation.features import Features

METHODS: dict[str, Callable[[], Any]] = {
    "crc-rls": estimators.CRCRLS,
    "r-crc": estimators.RobustCRC,
    "s-src": estimators.SRC,
    "r-src": estimators.RobustSRC,
    "rns-l1": partial(estimators.RNS, penalty="l1"),
    "rns-l2": partial(estimators.RNS, penalty="l2"),
    "lrc": estimators.LRC,
    "group-src": estimators.GroupSRC,
    "llc": estimators.LLC,
    "lgsr": estimators.LGSR,
    "nn": partial(KNeighborsClassifier, n_neighbors=1, algorithm="brute"),
    # Weighted, because three votes for three people would otherwise go to the first name in the alphabet.
    "knn": partial(KNeighborsClassifier, n_neighbors=3, algorithm="brute", weights="distance"),
    # Unit vectors lie close together, and need a far harder margin than the default.
    "svm": partial(LinearSVC, C=100, random_state=0, max_iter=5000),
}
PARTITIONED = "blocks-"
"""Put before a method's name, this makes each of eight blocks of pixels vote."""


class Verdicts(NamedTuple):
    """One value per probe."""

    labels: np.ndarray
    confidence: np.ndarray  # higher for a probe more likely to be enrolled


Judge = Callable[[Floats], Verdicts]


class Enrolled(NamedTuple):
    """The enrolled faces, and how their samples were made."""

    samples: Floats  # (n, d)
    labels: np.ndarray
    crops: np.ndarray
    features: Features


class Contender(Protocol):
    name: str
    partitioned: bool

    def fit(self, enrolled: Enrolled) -> Judge:
        """Enrol the faces, and return the function that judges probes (q, d)."""
        ...


class Method:
    """A classifier as the user named it. With `sci`, a collaborative one's confidence is its SCI."""

    def __init__(self, name: str, *, sci: bool = False) -> None:
        self.name, self._sci = name, sci
        kind, _, settings = name.partition(":")
        self.partitioned = kind.startswith(PARTITIONED)
        if (make := METHODS.get(kind.removeprefix(PARTITIONED))) is None:
            raise SettingsError(f"{kind!r} is not a method; use daemon, {', '.join(METHODS)}")
        self._estimator = make()
        if self.partitioned and not isinstance(self._estimator, ResidualClassifier):
            raise SettingsError(f"{name}: only the papers' methods can vote by blocks")
        known = self._estimator.get_params()
        for setting in filter(None, settings.split(",")):
            key, _, value = setting.partition("=")
            if key not in known or not value:
                raise SettingsError(f"{name}: {setting!r} is not NAME=VALUE with a name among {list(known)}")
            self._estimator.set_params(**{key: _literal(value)})
        # Estimators check their values only when fitted; better now than after the photos are read.
        try:
            self._estimator.fit(np.eye(4), [0, 0, 1, 1])
        except ValueError as error:
            raise SettingsError(f"{name}: {error}") from None

    def fit(self, enrolled: Enrolled) -> Judge:
        model = clone(self._estimator)
        if self.partitioned:
            width, height = enrolled.features.size or enrolled.crops.shape[2:0:-1]
            model = estimators.PartitionedVote(model, (height, width))
        elif isinstance(model, KNeighborsClassifier):
            model.set_params(n_neighbors=min(model.n_neighbors, len(enrolled.samples)))
        return partial(self._judge, model.fit(unit_rows(enrolled.samples), enrolled.labels))

    def _judge(self, model: Any, probes: Floats) -> Verdicts:
        if isinstance(model, KNeighborsClassifier):
            probes = unit_rows(probes)
            return Verdicts(model.predict(probes), -model.kneighbors(probes, 1)[0][:, 0])
        if self._sci and isinstance(model, CollaborativeClassifier):
            return Verdicts(model.predict(probes), model.sci(probes))
        if isinstance(model, ResidualClassifier):
            scores = -model.residuals(probes)
        elif self.partitioned:
            scores = model.votes(probes)
        else:
            scores = model.decision_function(unit_rows(probes))
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return Verdicts(model.classes_[scores.argmax(axis=1)], scores.max(axis=1))


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
