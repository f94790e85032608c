# The same stack as requirements.txt, for conda or micromamba. Create it in the project's folder.
name: resp-book
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # The package
  - beautifulsoup4>=4.12
  - cvxpy>=1.6
  - highspy>=1.9,!=1.15.*
  - jinja2>=3.1
  - joblib>=1.4
  - numba>=0.60
  - numpy>=2.0
  - pandas>=2.2
  - pooch>=1.8
  - pydantic>=2.8
  - scikit-learn>=1.6
  - scipy>=1.13
  - tomli-w>=1.0
  - tqdm>=4.66
  # Its extras
  - lime>=0.2
  - matplotlib-base>=3.9
  - openpyxl>=3.1
  - py-xgboost>=3.1.3=cpu*
  - seaborn>=0.13
  # The book, the assignments and the tests
  - distributed
  - ipywidgets>=8
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4.5,<4.6
  - lightgbm
  - nbgrader>=0.9.5
  - polars
  - pytest
  - pytest-xdist
  - statsmodels
  - pip:
      - axe-playwright-python
      - catboost
      - category-encoders
      - feature-engine
      - interpret-core
      - jupyterlab-myst>=2.7
      - optbinning
      - pyarrow>=16 # conda-forge's build crashes beside the solver that optbinning brings
      - shap>=0.51
      - skops>=0.16
      - sphinx-mathjax-offline
      - sphinx-revealjs>=3.2
      - -e .
