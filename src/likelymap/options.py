"""The options of a fit, with their defaults and checks. Importing this costs nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar

from likelymap.errors import InputError, listing
from likelymap.spelling import spelled

SEED = 0
# The kinds of folds that use each option. Given alone, an option implies the first.
TAKEN_BY = {
    "time": ("time", "space-time", "forward"),
    "group": ("group", "space-time"),
    "fold_size": ("blocks", "hexagons", "buffer", "nndm"),
}


class UnusedOptions(InputError):
    """Options that would change nothing, and so are refused."""

    def __init__(self, message: str, names: Sequence[str]) -> None:
        super().__init__(message)
        self.names = names  # their keywords; a method's setting is "settings.NAME" or "tune.NAME"

    def __reduce__(self) -> tuple[type, tuple[str, Sequence[str]]]:
        return type(self), (str(self), self.names)


def refuse_unused(names: Sequence[str], reason: str, otherwise: str = "") -> None:
    """Refuse these options, if there are any.

    >>> refuse_unused(["thin"], "for records, and none were given", "add some")
    Traceback (most recent call last):
    likelymap.options.UnusedOptions: thin= is for records, and none were given. Leave it out, or \
add some.
    """
    if names:
        verb, pronoun = ("is", "it") if len(names) == 1 else ("are", "them")
        fix = f"Leave {pronoun} out, or {otherwise}" if otherwise else f"Leave {pronoun} out"
        raise UnusedOptions(f"{listing(map(spelled, names))} {verb} {reason}. {fix}.", names)


def given_among(keywords: Mapping[str, Any]) -> list[str]:
    """None, False and an empty collection all stand for an option that was left out."""
    return [name for name, value in keywords.items() if not is_unset(value)]


def is_unset(value: object) -> bool:
    return value is None or value is False or (isinstance(value, list | tuple | dict) and not value)


class Options:
    """The base of a dataclass of options. Made by ``from_keywords``, it knows which were given.

    That tells a default from the same value given on purpose. It is no field, so a model does not
    store it, and nothing that an earlier release let pass can keep a model file from opening.
    """

    given: ClassVar[frozenset[str]] = frozenset()

    def refuse(self, names: Iterable[str], reason: str, otherwise: str = "") -> None:
        """Refuse whichever of these options were given, since they would change nothing."""
        refuse_unused([name for name in names if name in self.given], reason, otherwise)


@dataclass(frozen=True)
class ColumnOptions(Options):
    """What is predicted, and from what."""

    response: str | None = None
    task: str | None = None
    use: str | list[str] | None = None
    categorical: str | list[str] | None = None


@dataclass(frozen=True)
class SamplingOptions(Options):
    """Which records and background to learn from."""

    background: int = 10_000
    target_group: Any = None  # records; a model keeps only True
    effort: Any = None  # a layer; likewise
    buffer: float | None = None
    thin: float | None = None

    def __post_init__(self) -> None:
        if self.target_group is not None and self.effort is not None:
            raise InputError("Give a target group or a survey effort, not both.")
        if self.background < 10:
            raise InputError(f"{self.background} background points are too few. Ask for thousands.")
        if self.thin is not None and not self.thin > 0:
            raise InputError(f"Thinning takes a distance in metres above 0, not {self.thin}.")

    @property
    def is_random(self) -> bool:
        return self.target_group is None and self.effort is None


@dataclass(frozen=True)
class FoldOptions(Options):
    """Which records are held out together. No option may go unused."""

    folds: str = "knndm"  # a kind, or a column of the records
    fold_count: int = 5
    fold_size: float | None = None  # of a block or buffer, or the farthest that NNDM excludes
    group: str | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.folds, str):
            raise InputError(
                "Give the folds as the name of a kind, or of a column of the records that holds "
                "your own."
            )
        if self.fold_count < 2 or (self.fold_size is not None and not self.fold_size > 0):
            raise InputError("Ask for at least 2 folds, and for a fold size above 0.")
        for option in self._particular:
            if self.scheme.strip().lower() not in TAKEN_BY[option]:
                raise InputError(
                    f"The folds '{self.scheme}' do not use {spelled(option)}. Leave it out, or "
                    f"choose {spelled('folds')} from: {listing(TAKEN_BY[option])}."
                )

    @property
    def _particular(self) -> list[str]:
        return [option for option in TAKEN_BY if getattr(self, option) is not None]

    @property
    def scheme(self) -> str:
        """The kind that was named, or else the one that the other options imply."""
        if self.folds != FoldOptions.folds or "folds" in self.given or not self._particular:
            return self.folds
        if self.time and self.group:
            return "space-time"
        return TAKEN_BY[self._particular[0]][0]


@dataclass(frozen=True)
class LearningOptions(Options):
    """All that is repeated in every fold."""

    method: Any = "auto"  # a name, an estimator or a list of them; a model keeps their names
    settings: dict[str, Any] | None = None
    tune: bool | dict[str, list[Any]] = False
    select: bool = False
    max_correlation: float | None = None

    def __post_init__(self) -> None:
        if self.max_correlation is not None and not 0 < self.max_correlation < 1:
            raise InputError(
                f"The greatest correlation must lie between 0 and 1, not {self.max_correlation}."
            )

    @property
    def methods(self) -> list[Any]:
        return list(self.method) if isinstance(self.method, list | tuple) else [self.method]


@dataclass(frozen=True)
class FitOptions(Options):
    """All that decides a model, besides the records and the layers."""

    columns: ColumnOptions = ColumnOptions()
    sampling: SamplingOptions = SamplingOptions()
    folding: FoldOptions = FoldOptions()
    learning: LearningOptions = LearningOptions()
    noise_test: int = 0
    threshold: str | float = "max-tss"
    seed: int = SEED
    # Records are filtered as they are read, so this is no keyword of a fit.
    where: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.noise_test < 0:
            raise InputError(f"The noise test takes 0 or more sets, not {self.noise_test}.")


def from_keywords[Kind: Options](kind: type[Kind], keywords: Mapping[str, Any]) -> Kind:
    """Users give one flat list of options, which this sorts into a dataclass and its groups."""
    known = [name for name, _, _ in _flattened(kind())]
    if kind is FitOptions:
        known.remove("where")
    if unknown := [name for name in keywords if name not in known]:
        raise TypeError(f"Unknown options: {listing(unknown)}. Choose from: {listing(known, 40)}.")
    return _grouped(kind, keywords)


def check_seed(seed: int) -> None:
    if not 0 <= seed < 1 << 32:
        raise InputError(f"The seed must be from 0 to 4,294,967,295, not {seed}.")


def changed_options(options: object) -> dict[str, Any]:
    """The options of a dataclass, and of any groups in it, that differ from their defaults.

    >>> changed_options(from_keywords(FitOptions, {"fold_count": 3, "select": False}))
    {'fold_count': 3}
    """
    return {
        name: value
        for name, value, default in _flattened(options)
        if type(value) is not type(default) or value != default
    }


def _flattened(options: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each option's name, value and default."""
    for option in fields(options):
        value = getattr(options, option.name)
        if is_dataclass(option.default):
            yield from _flattened(value)
        else:
            yield option.name, value, option.default


def _grouped(kind: Any, keywords: Mapping[str, Any]) -> Any:
    values = {}
    for option in fields(kind):
        if is_dataclass(option.default):
            values[option.name] = _grouped(type(option.default), keywords)
        elif keywords.get(option.name) is not None:
            values[option.name] = keywords[option.name]
    # Set first, so that the dataclass's own checks can ask.
    options = object.__new__(kind)
    vars(options)["given"] = frozenset(given_among(keywords)) & set(values)
    options.__init__(**values)
    return options
