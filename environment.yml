# The core, the model metrics, the notebooks, Dask, the cross-check and the LLM judge.
# Create it from this folder: micromamba create -f environment.yml
name: metricval
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[neural,notebooks,cluster,cross-check,judge]
