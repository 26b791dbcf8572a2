from .benchmark import Benchmark as Benchmark
from .spec import DatasetSpec as DatasetSpec
from .synthetic.dataset_files import stand_in as stand_in
from .synthetic.demo_pairs import demo as demo
from .synthetic.pairs import synthetic_pairs as synthetic_pairs
