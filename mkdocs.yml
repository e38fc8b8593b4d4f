site_name: maxboot
site_description: Simultaneous inference and model choice with the bootstrap of a maximum
use_directory_urls: false

validation:
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false

extra_css: [tables.css]

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warnings: false
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            inherited_members: true
            filters: ["!^_"]

nav:
  - Start: index.md
  - Using it:
      - command-line.md
      - files.md
      - output.md
      - calibration.md
      - large-data.md
      - scikit-learn.md
      - from-r.md
  - Functions:
      - regress.md
      - generalized.md
      - screen.md
      - select_features.md
      - means.md
      - linear.md
      - covariances.md
      - from_influence.md
      - smooth.md
      - select.md
      - density.md
      - changepoints.md
      - hidden_markov.md
  - Evidence:
      - evidence/calibration.md
      - evidence/power.md
      - evidence/linear.md
      - evidence/scenarios.md
      - evidence/limits.md
      - evidence/reproductions.md
      - speed.md
  - Reference:
      - api.md
      - contributing.md
