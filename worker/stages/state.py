"""What a job's stages hand on to each other."""

from dataclasses import dataclass, field

from care_core.audit.running import Audited
from care_core.audit.unlabelled import AuditedAlone
from care_core.cleaning.building import build_problem
from care_core.cleaning.methods import Cleaned
from care_core.cleaning.problem import Problem
from care_core.datasets.ingest import Entry
from care_core.encoders.base import Encoder, Vectors
from care_core.encoders.devices import Compute
from care_core.models.description import Origin
from care_core.models.training.model import Model
from care_core.models.training.setup import Setup
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Report
from care_core.schemas.resources import Task
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Job
from care_core.service.jobs.class_map import ClassMap
from care_core.service.jobs.comparison import Previous
from care_core.service.queue.work import Lease
from care_core.tensors.views import Features
from worker.embedding import Maker
from worker.inputs import Inputs, Names
from worker.runtime.progress import Reporter
from worker.supplied import SUPPLIED


@dataclass
class JobState:
    lease: Lease[Job]
    reporter: Reporter
    config: JobConfig
    # From `load`
    compute: Compute = field(init=False)
    task: Task = field(init=False)
    class_map: ClassMap = field(init=False)
    items: list[Entry] = field(init=False)
    reader: ImageReader = field(init=False)
    names: Names = field(init=False)
    inputs: Inputs = field(init=False)
    previous: Previous | None = None
    # From `weights` and `embed`
    encoders: list[Encoder] = field(init=False)
    makers: list[Maker] = field(init=False)
    embedded: int = 0
    pixel_statistics: Vectors = field(init=False)
    features: dict[str, Features] = field(default_factory=dict)
    # From `clean`, `audit`, `train` and `report`
    setup: Setup = field(init=False)
    cleaned: Cleaned = field(init=False)
    audited: Audited = field(init=False)
    model: Model = field(init=False)
    report: Report = field(init=False)
    audited_alone: AuditedAlone = field(init=False)  # In their place, where the dataset has no labels.

    def problem(self) -> Problem:
        """Once only: it takes the features over, which for a million images are 6 GB."""
        features, statistics, inputs = self.features, self.pixel_statistics, self.inputs
        del self.features, self.pixel_statistics
        if inputs.embeddings is not None:
            features[SUPPLIED] = Features(inputs.embeddings)
        return build_problem(
            self.class_map.classes,
            features,
            inputs.predictions,
            self.compute,
            inputs.class_vectors,
            digests=[item.digest for item in self.items],
            votes=inputs.votes,
            pixel_statistics=statistics,
            **inputs.columns,
        )

    def origin(self) -> Origin:
        """What the adapter's file says of the job, once there is a report."""
        return Origin(
            self.class_map.classes,
            {encoder.name: encoder.preprocessing for encoder in self.encoders},
            [item.count_after for item in self.report.classes],
            {encoder.name: encoder.checksum for encoder in self.encoders},
            self.config.class_map,
            self.reader.bands,
            self.task,
        )

    def describe_run(self) -> None:
        """Adds to the report how the job ran."""
        self.report.task = self.task
        self.report.embedded, self.report.device = self.embedded, str(self.compute)
        encoders = [encoder.name for encoder in self.encoders]
        self.report.options = self.config.model_dump(exclude={"webhook"}) | {"encoders": encoders}
