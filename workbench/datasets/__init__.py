"""Examples to work on: users' own tables, the bundled sets and public benchmarks."""

from workbench.datasets.benchmarks.induction import load_instructions
from workbench.datasets.catalog import dataset_names, document_names, load_dataset, load_documents
from workbench.datasets.columns import guess_columns
from workbench.datasets.examples import read_examples
from workbench.datasets.tables import read_table

__all__ = [
    "dataset_names",
    "document_names",
    "guess_columns",
    "load_dataset",
    "load_documents",
    "load_instructions",
    "read_examples",
    "read_table",
]
