"""Tasks: what an item is, and how Docs become arrays and back."""

from spanwright.errors import named
from spanwright.tasks.base import Annotator
from spanwright.tasks.charts import GrammarParser, PcfgParser
from spanwright.tasks.classify import Classifier, RuleClassifier
from spanwright.tasks.coref.annotator import Coreference
from spanwright.tasks.dependencies import DependencyParser, ReducedParser
from spanwright.tasks.link.linker import Linker
from spanwright.tasks.lm import NgramModel
from spanwright.tasks.neural_choices import NeuralClassifier, NeuralSenses
from spanwright.tasks.neural_lm import NeuralLanguageModel
from spanwright.tasks.neural_parser import NeuralParser
from spanwright.tasks.ranker import FeatureTagger, Lemmatiser
from spanwright.tasks.restorers import RESTORERS
from spanwright.tasks.roles import RoleLabeller
from spanwright.tasks.rules import RuleAnnotator
from spanwright.tasks.segment import Segments
from spanwright.tasks.sense import SenseChooser
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tasks.span import SpanFinder
from spanwright.tasks.tag import Tagger
from spanwright.tasks.values import ValueAnnotator

TASKS: dict[str, type[SequenceAnnotator]] = {"tag": Tagger, "spans": SpanFinder}
_OTHERS = (
    Coreference, Linker, ValueAnnotator, NeuralClassifier, NeuralSenses,
    RuleAnnotator, Classifier, RuleClassifier, SenseChooser, NgramModel, Segments, Lemmatiser,
    FeatureTagger, DependencyParser, ReducedParser, GrammarParser, PcfgParser, RoleLabeller,
    NeuralLanguageModel,
    NeuralParser,
)  # fmt: skip
KINDS: dict[str, type[Annotator]] = {**TASKS, **RESTORERS}  # As model files name them
KINDS |= {kind.kind: kind for kind in _OTHERS}


def task_named(name: str) -> type[SequenceAnnotator]:
    return named("task", name, TASKS)
