site_name: polareval
site_description: Decide which model is best, and how sure you can be.
site_dir: build/manual
use_directory_urls: false
exclude_docs: "/*.py"
hooks: [docs/hooks.py]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/shared_arguments.py]
            docstring_style: google
            docstring_section_style: list
            filters: ["!^_", "!^(reserved_columns|splits_inside|follows_default_metric|own_threshold|narrowed|shortfalls|ceiling|check_direction|sign)$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Home: index.md
  - Guides:
      - guides/first-comparison.md
      - guides/risk-model.md
      - guides/leaderboard.md
      - guides/forecasts.md
      - guides/challenger.md
      - guides/gate.md
      - guides/monthly-check.md
      - choosing.md
      - from-scikit-learn.md
      - gallery/README.md
  - Measuring:
      - conventions.md
      - splitting.md
      - metrics.md
      - decisions.md
      - validating.md
  - Comparing:
      - evaluating.md
      - comparing.md
      - watching.md
      - benchmarks.md
      - forecasts.md
      - checks.md
      - weak-slices.md
      - explaining.md
  - Learners:
      - tuning.md
      - boosting.md
      - tree.md
      - missing-values.md
      - imbalance.md
      - multiclass.md
  - Files and reports:
      - charts.md
      - sharing.md
      - specs.md
      - data-files.md
      - storage.md
  - Running it:
      - scale.md
      - performance.md
      - limits.md
      - architecture.md
      - CHANGELOG.md
      - Credits: polareval/datasets/CREDITS.md
  - Reference:
      - reference/polareval.md
      - reference/split.md
      - reference/metrics.md
      - reference/curves.md
      - reference/intervals.md
      - reference/compare.md
      - reference/diagnose.md
      - reference/models.md
      - reference/tune.md
      - reference/impute.md
      - reference/balance.md
      - reference/tree.md
      - reference/multiclass.md
      - reference/charts.md
      - reference/datasets.md
