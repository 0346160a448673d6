name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest # has Chromium for the site's tests, and Node.js for the lint
    timeout-minutes: 60
    permissions:
      contents: read
      pages: read
    env:
      TORCH: cpu
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - id: pages
        if: github.ref == 'refs/heads/main'
        uses: actions/configure-pages@v6
        continue-on-error: true # the tests still run where Pages is off
      - run: make preview # from the stored outputs, which the next step checks
        env:
          BOOK_URL: ${{ steps.pages.outputs.base_url }}
          BOOK_REPOSITORY: ${{ github.repository }}
      - run: make test
        env:
          BOOK_SITE: _build/html
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - if: steps.pages.outputs.base_url
        uses: actions/upload-artifact@v7
        with:
          name: colab
          path: _build/html/colab

  # In the repository's settings, choose "GitHub Actions" as the source of Pages.
  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5

  # Colab opens notebooks only from GitHub, so its copies get a branch, replaced on every run.
  colab:
    needs: publish
    runs-on: ubuntu-latest
    concurrency: colab
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: colab
          path: ${{ runner.temp }}/colab
      - run: |
          git switch --orphan colab-notebooks
          cp "$RUNNER_TEMP"/colab/*.ipynb .
          git add ./*.ipynb
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          git commit -m "Copy the chapters of $GITHUB_SHA for Colab"
          git push --force origin colab-notebooks
