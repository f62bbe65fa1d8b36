# conda env create -f environment.yml && conda activate attractor-workbench
name: attractor-workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - beautifulsoup4>=4.12
  - h5py>=3.11
  - ipykernel>=6.29,!=7.0.0
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2
  - plotly>=6.0
  - pooch>=1.8
  - pyarrow>=17
  - pytorch-cpu>=2.4
  - scipy>=1.17
  - sympy>=1.13
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - voila>=0.5.8
  - pip
  - pip:
      - .  # also brings python-calamine, whose conda-forge build may be too old
