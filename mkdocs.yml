site_name: scopa-env
strict: true
use_directory_urls: false
docs_dir: build/pages # made by docs/tools/build_site.py

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub gives.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Home: README.md
  - Tutorials:
      - docs/tutorials/train.md
      - docs/tutorials/benchmark.md
      - docs/tutorials/tournament.md
      - notebooks/README.md
  - Manual:
      - docs/benchmark.md
      - docs/rules.md
      - docs/environment.md
      - docs/frameworks.md
      - docs/training.md
      - docs/gpu.md
      - docs/exporting.md
      - docs/agents.md
      - docs/bot-protocol.md
      - docs/tournaments.md
      - docs/playing.md
      - docs/positions.md
      - docs/solving.md
      - docs/formats.md
      - docs/platforms.md
  - Results:
      - docs/leaderboard.md
      - docs/strength.md
      - docs/performance.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/settings.md
      - docs/reference/scopa_env.md
      - docs/reference/scopa_agents.md
      - docs/reference/scopa_train.md
  - Project:
      - CHANGELOG.md
      - docs/architecture.md
