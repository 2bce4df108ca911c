"""Make data sets ahead of a benchmark: python -m bench.datasets [NAME ...]"""

import sys

from bench import datasets

for name in sys.argv[1:] or datasets.ROWS:
    if name not in datasets.ROWS:
        sys.exit(f"unknown data set {name!r}; choose from {', '.join(datasets.ROWS)}")
    datasets.load(name)
