"""What members, aggregators and policies share: a name, typed params, and a registry."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, Literal

import xxhash
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from driftline.models.errors import InvalidInput, LimitExceeded
from driftline.models.refusal import refusal

Task = Literal["classification", "regression", "forecast"]
TABLE_TASKS: tuple[Task, ...] = ("classification", "regression")
ALL_TASKS: tuple[Task, ...] = (*TABLE_TASKS, "forecast")
MAX_NESTING = 4
MAX_MODELS = 10_000  # trees or other models in one fit of a member, since nested counts multiply


class Params(BaseModel):
    """The settings of one kind. A docstring under a field is its description in `/admin/kinds`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    def fault(self, task: Task) -> str | None:
        """What is wrong with these params for this task, as "params.name: cause"."""
        return None

    def repeats(self) -> int:
        """How many models a fit trains, or how many times it trains the members that it names."""
        return getattr(self, "trees", 1)


class Spec(Params):
    """A member, aggregator or policy, by kind."""

    kind: str
    """A name from `GET /admin/kinds`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """That kind's settings."""
    _make: "Callable[[Setup], Any] | None" = PrivateAttr(default=None)

    @classmethod
    def of(cls, name: str, make: "Callable[[Setup], Any]") -> "Spec":
        """A spec for an object that a library user hands over. No JSON can produce one."""
        spec = cls(kind=name)
        spec._make = make
        return spec


@dataclass(frozen=True)
class Setup:
    """What a kind is told beside its params."""

    task: Task
    seed: int

    def child(self, name: str) -> "Setup":
        """The setup of a part, with a seed of its own."""
        return Setup(self.task, xxhash.xxh32_intdigest(f"{self.seed}/{name}".encode()) >> 1)


class Kind:
    """A member, aggregator or policy. The docstring's first paragraph describes it to users."""

    kind: ClassVar[str]
    tasks: ClassVar[tuple[Task, ...]] = TABLE_TASKS
    Params: ClassVar[type[Params]] = Params
    extra: ClassVar[str | None] = None  # a module that it needs, which the extra of that name installs

    @classmethod
    def installed(cls) -> bool:
        return cls.extra is None or find_spec(cls.extra) is not None

    def __init__(self, params: Any, setup: Setup) -> None:
        self.params = params
        self.setup = setup


class Registry:
    """The kinds of one family. A name may have one class for tables and another for forecasts."""

    def __init__(self, noun: str, kinds: Iterable[type[Kind]], members: "Registry | None" = None) -> None:
        self.noun = noun
        self._families: dict[str, Registry] = members._families if members else {}
        self._families[noun] = self
        self._kinds: dict[str, dict[Task, type[Kind]]] = {}
        for kind in kinds:
            self.add(kind)

    def add(self, kind: type[Kind]) -> None:
        by_task = self._kinds.setdefault(kind.kind, {})
        by_task.update(dict.fromkeys(kind.tasks, kind))
        if self.noun == "member" and "regression" in kind.tasks:
            by_task.setdefault("forecast", kind)  # a regression member forecasts from lags

    def __iter__(self) -> Iterator[tuple[type[Kind], list[Task]]]:
        """Each class, with the tasks that it serves."""
        for _, by_task in sorted(self._kinds.items()):
            for kind in dict.fromkeys(by_task.values()):
                yield kind, [task for task in ALL_TASKS if by_task.get(task) is kind]

    def find(self, name: str, task: Task) -> type[Kind]:
        kind = self._kinds.get(name, {}).get(task)
        if kind is None:
            known = ", ".join(sorted(known for known, by_task in self._kinds.items() if task in by_task))
            raise InvalidInput(
                f"There is no {self.noun} kind {name[:80]!r} for {task}. Choose from: {known}."
            )
        if not kind.installed():
            raise InvalidInput(
                f"The {self.noun} kind {name!r} is not installed: "
                f'run pip install ".[{kind.extra}]" in a clone of driftline.'
            )
        return kind

    def check(self, spec: Spec, task: Task) -> Any:
        """The spec's validated params. Members that are named inside them are checked too."""
        return self._checked(spec, task, 0)[0]

    def _checked(self, spec: Spec, task: Task, depth: int) -> tuple[Any, int]:
        """The params, and the number of models that one fit trains."""
        if spec._make:
            spec._make(Setup(task, 0))  # raises if it cannot serve the task
            return None, 1
        if depth > MAX_NESTING:
            raise LimitExceeded(f"The nesting of members is deeper than the limit of {MAX_NESTING}.")
        kind = self.find(spec.kind, task)
        try:
            params = kind.Params.model_validate(spec.params)
        except ValidationError as error:
            raise refusal(f"the {self.noun} {spec.kind!r}", error, "params") from None
        inner_task = task if task in kind.tasks else "regression"
        if fault := params.fault(inner_task):
            raise InvalidInput(f"In the {self.noun} {spec.kind!r}, {fault}.")
        parts = 0
        for name, value in params:
            for inner in value if isinstance(value, list) else [value]:
                if isinstance(inner, Spec):
                    family = self._families["aggregator" if name == "aggregator" else "member"]
                    parts += family._checked(inner, inner_task, depth + 1)[1]
        models = params.repeats() * max(parts, 1)
        if models > MAX_MODELS:
            raise LimitExceeded(
                f"The {self.noun} {spec.kind!r} would train {models:,} models at each fit; "
                f"the limit is {MAX_MODELS:,}."
            )
        return params, models

    def build(self, spec: Spec, setup: Setup) -> Any:
        if spec._make:
            return spec._make(setup)
        kind = self.find(spec.kind, setup.task)
        params = self.check(spec, setup.task)
        return kind(params, setup if setup.task in kind.tasks else Setup("regression", setup.seed))

    def describe(self) -> list[dict[str, Any]]:
        """What `/admin/kinds` lists. A kind that is not installed serves no task."""
        return [
            {
                "kind": kind.kind,
                "description": " ".join((kind.__doc__ or "").split("\n\n")[0].split()),
                "tasks": tasks if kind.installed() else [],
                "params": kind.Params.model_json_schema(),
            }
            for kind, tasks in self
        ]
