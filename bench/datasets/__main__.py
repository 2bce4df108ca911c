"""Make data sets ahead of a benchmark: python -m bench.datasets [NAME ...]"""

import sys

from bench import datasets

for name in sys.argv[1:] or datasets.RECIPES:
    if name not in datasets.RECIPES:
        sys.exit(f"unknown data set {name!r}; choose from {', '.join(datasets.RECIPES)}")
    datasets.load(name)
