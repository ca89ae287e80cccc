"""Members for classes and numbers that run on driftline's own kernels."""

from driftline.models.kinds import Kind
from driftline.models.members.boosted_trees import BoostedTrees
from driftline.models.members.discriminant import Discriminant
from driftline.models.members.extra_trees import ExtraTrees
from driftline.models.members.last_value import LastValue
from driftline.models.members.linear import Linear
from driftline.models.members.mlp import Mlp
from driftline.models.members.random import Random

KINDS: list[type[Kind]] = [BoostedTrees, Discriminant, ExtraTrees, LastValue, Linear, Mlp, Random]
