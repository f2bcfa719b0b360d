# conda brings Python only: its builds of duckdb and litellm are too old for dreamlab.
name: dreamlab
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - .
